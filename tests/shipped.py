"""What the tests of the handout, the bundle and the workflows share."""

import os
import shutil
import subprocess
import sys
import zipfile
from functools import cache

import pytest
import yaml
from support import CASES, notebook, write

# Everything that some output's reader would obey if it got there bare.
HOSTILE = (
    "\x00\x1b[2J\x07\r]]></failure></pre></td><script>alert(1)</script> 100%0A\n\n"
    "::error::forged\n  ::stop-commands::x\n##[error]forged\n# [link](x)"
)


def need(present, what):
    """Skip without an optional tool, except in CI, where that would hide a broken install."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def call(*command, cwd, status=0, env=None, **options):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        encoding="utf-8",
        timeout=1800,
        **options,
    )
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def new_python(folder, *packages):
    """A fresh environment that holds these packages, and not this project."""
    call(sys.executable, "-m", "venv", folder, cwd=folder.parent)
    if packages:
        call(folder / "bin/python", "-m", "pip", "install", "--no-compile", *packages, cwd=folder)
    return folder / "bin/python"


def unzip(file, folder):
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, folder), entry.external_attr >> 16 & 0o777)
    return folder


def lay_out(bundle, root):
    """Put the zip where Gradescope does, with `root` for /autograder."""
    shutil.copy(unzip(bundle, root / "source") / "run_autograder", root)
    return root


@cache
def wrong():
    """Right but for the vectorized gradient, which is not averaged, and `predict`, which is a stub."""
    stub = "def predict(W, X):\n    raise NotImplementedError"
    summed = (CASES / "gradient_summed.py").read_text().replace("svm_loss_naive", "svm_loss_vectorized")
    return notebook({"svm_loss_vectorized": summed, "predict": stub})


def with_predict(body):
    return notebook({"predict": f"import numpy as np\n\ndef predict(W, X):\n    {body}"})


def run_steps(workflow, workspace, python, status=0, context=None):
    """Run a workflow's shell steps as GitHub would, and return the last one's log and the summary."""
    (job,) = yaml.safe_load(workflow.read_text())["jobs"].values()
    steps = [step for step in job["steps"] if "run" in step]
    summary = write(workspace / ".summary", "")
    for step in steps:
        env = {name: context[value.strip("${ }")] for name, value in step.get("env", {}).items()}
        env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
        env["PATH"] = f"{python.parent}:/usr/bin:/bin"
        cwd = workspace / step.get("working-directory", ".")
        done = call("bash", "-ec", step["run"], cwd=cwd, env=env, status=status * (step is steps[-1]))
    return done.stdout, summary.read_text()
