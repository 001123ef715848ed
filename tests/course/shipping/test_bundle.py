"""The Gradescope zip, built and run as Gradescope does it: as root, and without Landlock."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from runner.machine import CONTAINER, lacking
from shipped import call, lay_out, need, with_predict, wrong
from support import notebook, write

from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

SYSTEM_PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module")
def root(bundle_zip):
    """/autograder after setup.sh, on a machine whose own Python is too old.

    Stand-ins for apt note what they are asked, and "install" this machine's system Python.
    """
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("needs root on Linux, as on Gradescope")
    usable = "import ensurepip, tomllib"
    need(not subprocess.run([SYSTEM_PYTHON, "-c", usable]).returncode, "Python 3.11 with venv in /usr/bin")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        root = lay_out(bundle_zip, Path(folder))
        root.chmod(0o755)
        tools = root / "tools"
        note = f'#!/bin/sh\necho "${{0##*/}} $*" >> {root}/apt.log\n'
        scripts = dict.fromkeys(["python3", "python3.11", "python3.12", "python3.13"], "#!/bin/sh\nexit 1\n")
        scripts["add-apt-repository"] = note
        scripts["apt-get"] = note + f'case "$*" in *-venv) ln -sf {SYSTEM_PYTHON} {tools}/python3.12;; esac'
        for name, script in scripts.items():
            write(tools / name, script).chmod(0o755)
        call("bash", root / "source/setup.sh", cwd="/", env={"PATH": f"{tools}:/usr/bin:/bin"}, umask=0o077)
        yield root


def grade(root, submission):
    """results.json, and the most megabytes that all the grader's processes were seen to hold."""
    for name in "submission", "results":
        shutil.rmtree(root / name, ignore_errors=True)
    write(root / "submission/svm.ipynb", submission)
    process, peak = psutil.Popen([*lacking(*CONTAINER), root / "run_autograder"], cwd="/"), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(child.memory_full_info().pss for child in process.children(recursive=True)))
        time.sleep(0.01)
    print(f"peak memory: {peak >> 20} MB")
    return json.loads((root / "results/results.json").read_bytes()), peak >> 20


def lost(results):
    return [test["name"].partition(":")[0] for test in results["tests"] if test["status"] != "passed"]


def test_the_zip_holds_what_grading_needs_and_no_more(bundle_zip):
    with zipfile.ZipFile(bundle_zip) as archive:
        modes = {entry.filename: entry.external_attr >> 16 for entry in archive.infolist()}
        requirements = archive.read("requirements.txt").decode().split()
    assert {name for name in modes if not name.startswith(("autograder/", "assignment1/checks/"))} == {
        *("setup.sh", "run_autograder", "grade.py", "requirements.txt", "limits.toml", "solutions/svm.py"),
        *("assignment1/svm.ipynb", "assignment1/rubric.toml", "assignment1/lesson.py"),
        *("datasets/README.md", "datasets/cifar10_sample.npz"),
        *("solutions/svm_mistakes.toml", "solutions/svm_torch.py"),
    }
    assert {name for name, mode in modes.items() if mode & 0o111} == {"setup.sh", "run_autograder"}
    ours = tomllib.loads((KIT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(requirements) < {line.partition(";")[0] for line in ours}


@pytest.mark.network
class TestOnGradescope:
    def test_setup_gets_a_newer_python_and_no_jupyter(self, root):
        assert (root / "apt.log").read_text().splitlines()[-2:] == [
            "add-apt-repository --yes ppa:deadsnakes/ppa",
            "apt-get install --yes python3.12 python3.12-venv",
        ]
        installed = call(root / "venv/bin/python", "-m", "pip", "freeze", cwd=root).stdout
        assert "numpy" in installed and "jupyter" not in installed and "nbgrader" not in installed

    @pytest.mark.parametrize(
        ("submission", "score", "failed", "mistakes"),
        [
            (notebook(), 20, [], []),
            (
                with_predict("%time display(lesson.CLASSES)\n    !ls\n    return (X @ W).argmax(1)"),
                20,
                [],
                [],
            ),
            (
                wrong(),
                14,
                ["vectorized.gradient", "vectorized.speed", "predict"],
                ["gradient-not-averaged", "python-loop"],
            ),
            (with_predict("while True: pass"), 19, ["predict"], ["time-limit"]),
            (with_predict("return [np.ones(10**6) for _ in range(250)]"), 19, ["predict"], ["memory-limit"]),
        ],
        ids=["right", "magics", "wrong", "runaway", "greedy"],
    )
    def test_it_grades_within_768_mb(self, root, submission, score, failed, mistakes):
        results, peak = grade(root, submission)
        assert results["extra_data"] == {"status": "graded", "confinement": "user", "mistakes": mistakes}
        assert (results["score"], lost(results)) == (score, failed)
        assert 0 < peak < 768

    def test_the_solutions_cannot_be_read(self, root):
        def borrowing(file):
            return with_predict(
                f"exec(open({str(file)!r}).read(), names := {{}}); return names['predict'](W, X)"
            )

        solutions = root / "source/solutions/svm.py"
        results, _ = grade(root, borrowing(solutions))
        assert (lost(results), results["extra_data"]["mistakes"]) == (["predict"], ["forbidden"])
        control, _ = grade(root, borrowing(shutil.copy(solutions, root / "open.py")))
        assert control["score"] == 20

    def test_an_unreadable_submission_is_told_why(self, root):
        results, _ = grade(root, b"%PDF-1.7")
        assert results["score"] == 0 and "is a PDF" in results["output"]


@pytest.mark.parametrize(
    "python", [None, "#!/bin/sh\nprintf '{\"sco'; kill -9 $$"], ids=["missing", "killed"]
)
def test_there_is_a_result_even_if_the_grader_dies(bundle_zip, tmp_path, python):
    root = lay_out(bundle_zip, tmp_path)
    if python:
        write(root / "venv/bin/python", python).chmod(0o755)
    call(root / "run_autograder", cwd=root, status=137 if python else 127)
    results = json.loads((root / "results/results.json").read_bytes())
    assert results["score"] == 0 and "not your grade" in results["output"]
