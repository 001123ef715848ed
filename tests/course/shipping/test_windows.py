"""The handout's checks and `autograder grade --unconfined`, on Windows Python under Wine.

.ci/windows installs both. That Python has NumPy 1.26, and its user's name is not ASCII.
"""

import json
import zipfile
from xml.etree import ElementTree

import pytest
from shipped import call, need, unzip, with_predict, wrong
from support import UNTIMED, cell, code, notebook, run, write

from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

HOME = KIT / ".venv/windows"
WINE = HOME / "wine"
NOTEBOOK = "assignment1/svm.ipynb"

HELPER = 'def best(scores):\r\n    "Größte 分数"\r\n    return scores.argmax(axis=1)\r\n'
USES_HELPER = "from tools.größe import best\n\ndef predict(W, X):\n    return best(X @ W)"
WRONG = {
    "vectorized.gradient": "gradient-not-averaged",
    "vectorized.speed": "python-loop",
    "predict": "not-attempted",
}

# Runs the cells of cells.json in a kernel, and prints what they sent. nbclient does not load in Wine 8.
IN_A_KERNEL = """
import json
from jupyter_client.manager import run_kernel
sent = []
with run_kernel(cwd="assignment1", startup_timeout=600) as kernel:
    for source in json.load(open("cells.json")):
        reply = kernel.execute_interactive(source, output_hook=lambda output: sent.append(output["content"]))
        assert reply["content"]["status"] == "ok", reply["content"]
print(json.dumps(sent))
"""
MAIN = "import sys; from autograder.cli import main; sys.exit(main())"


@pytest.fixture(scope="module", autouse=True)
def installed():
    need((HOME / "installed").exists(), "Wine and a Windows Python: run .ci/windows")


@pytest.fixture
def folder(handout_zip, tmp_path):
    return unzip(handout_zip, tmp_path / "Übung 1 (作业)")


def python(*args, cwd, status=0, **env):
    """Run Windows Python, and return what it printed. Its pipes are in Windows' code page."""
    command = WINE, HOME / "env/Scripts/python.exe", *args
    return call(*command, cwd=cwd, status=status, env=env, input="", errors="replace").stdout


def grade(*args, cwd, status=0):
    return python(
        "-c",
        MAIN,
        "grade",
        "--rubric",
        f"Z:{UNTIMED[1]}",
        *args,
        cwd=cwd,
        status=status,
        PYTHONPATH=f"Z:{KIT}",
    )


def lost(checks):
    """Why each check that lost points lost them. In practice, speed may be undecided."""
    fine = [("vectorized.speed", "undecided")]
    failed = [c for c in checks if c["status"] != "passed" and (c["id"], c["status"]) not in fine]
    return {check["id"]: ", ".join(check["mistakes"]) or check["status"] for check in failed}


def scratch_folders():
    return set(HOME.glob("prefix/drive_c/users/Zoë 王/**/Temp/autograder-*"))


def with_cells(content, *sources):
    return content | {"cells": [*content["cells"], *map(code, sources)]}


def test_this_is_windows(tmp_path):
    shown = python(
        "-c", "import sys, tempfile; print(sys.platform, ascii(tempfile.gettempdir()))", cwd=tmp_path
    )
    assert shown.startswith("win32 ") and ascii("Zoë 王")[1:-1] in shown


def test_check_and_check_saved_in_a_kernel(folder):
    right = with_cells(notebook({"predict": USES_HELPER}), "print('分数')\nwhile True: pass")
    write(folder / NOTEBOOK, right)
    write(folder / "assignment1/tools/größe.py", HELPER)
    write(folder / "elsewhere/wrong.ipynb", wrong())
    write(folder / "elsewhere/endless.ipynb", with_predict("while True: pass"))
    functions = "svm_loss_naive", "svm_loss_vectorized", "train", "predict", "l1_penalty", "grid_search"
    cells = [
        cell(right, "imports")["source"],
        *(cell(right, f"{name}_code")["source"] for name in functions),
        f"reports = {{'right': [check(function) for function in [{', '.join(functions)}]]}}",
        "assert not any(report.warnings for report in reports['right']), reports['right']",
        "reports['saved'] = [check_saved()]",
        "reports['saved wrong'] = [check_saved('../elsewhere/wrong.ipynb')]",
        "reports['saved endless'] = [check_saved('../elsewhere/endless.ipynb')]",
        cell(wrong(), "svm_loss_vectorized_code")["source"],
        "reports['wrong'] = [check(svm_loss_vectorized)]\nreports['wrong'][0]",
        "import dataclasses, json\n"
        "print(json.dumps({name: [dataclasses.asdict(c) for report in each for c in report.checks]"
        " for name, each in reports.items()}))",
    ]
    write(folder / "cells.json", json.dumps(["".join(source) for source in cells]))

    sent = json.loads(python("-c", IN_A_KERNEL, cwd=folder).splitlines()[-1])
    shown, updated = (output["data"]["text/html"] for output in sent if "data" in output)
    assert "N times too large" in shown and "<mark" in updated
    reports = json.loads("".join(output["text"] for output in sent if output.get("name") == "stdout"))
    causes = {name: lost(checks) for name, checks in reports.items()}
    # Without a CPU clock, a time limit on a busy machine decides nothing.
    assert causes.pop("saved endless") in ({"predict": "time-limit"}, {"predict": "undecided"})
    assert causes == {
        "right": {},
        "wrong": {id: cause for id, cause in WRONG.items() if id != "predict"},
        "saved": {},
        "saved wrong": WRONG,
    }
    points = {
        name: sum(check["score"] for check in checks if check["id"] != "vectorized.speed")
        for name, checks in reports.items()
    }
    assert points == {"right": 18, "wrong": 3, "saved": 18, "saved wrong": 14, "saved endless": 17}
    assert (
        "20/20"
        in run(
            "autograder", "grade", *UNTIMED, "--unconfined", "assignment1/svm-hand-in.zip", cwd=folder
        ).stdout
    )


def test_the_handouts_pytest(folder):
    write(folder / NOTEBOOK, notebook())
    assert "10 passed" in python("-m", "pytest", "-k", "not speed", cwd=folder)
    write(folder / NOTEBOOK, wrong())
    python("-m", "pytest", "--junitxml=checks.xml", cwd=folder / "assignment1", status=1)
    cases = ElementTree.parse(folder / "assignment1/checks.xml").iter("testcase")
    failed = {case.get("name") for case in cases if case.find("failure") is not None}
    assert failed == {f"test_check[{id}]" for id in WRONG}


def test_grade_gives_what_it_gives_on_linux(tmp_path):
    root = tmp_path / "Kurs für 王"
    helped = notebook({"predict": USES_HELPER})
    write(root / "Zoë right/svm.ipynb", with_cells(helped, "while True: pass"))
    write(root / "Zoë right/tools/größe.py", HELPER)
    write(root / "faulty helper/svm.ipynb", helped)
    write(root / "faulty helper/tools/größe.py", HELPER.replace("axis=1", "axis=7"))
    write(root / "wrong.ipynb", wrong())
    write(root / "endless.ipynb", with_predict("while True: pass"))
    write(root / "crash.ipynb", with_predict("np.lib.stride_tricks.as_strided(W, (9,), (1 << 40,)).sum()"))
    # On Windows, these two files' names are the console's.
    with zipfile.ZipFile(root / "from a mac.zip", "w") as archive:
        archive.writestr("svm.ipynb", json.dumps(with_cells(notebook(), "names = 'con.txt', 'con/a.txt'")))
        archive.writestr("con.txt", "against")
        archive.writestr("con/a.txt", "against")
    paths = sorted(path.name for path in root.iterdir())
    before = scratch_folders()

    shown = grade("--unconfined", *paths, "--json=../there.json", "--junit=../there.xml", cwd=root)
    there = json.loads((tmp_path / "there.json").read_bytes())["submissions"]
    assert {result["path"]: (result["score"], lost(result["checks"])) for result in there} == {
        "Zoë right": (20, {}),
        "faulty helper": (19, {"predict": "axis-count"}),
        "wrong.ipynb": (14, WRONG),
        "endless.ipynb": (19, {"predict": "time-limit"}),
        "crash.ipynb": (19, {"predict": "crash"}),
        "from a mac.zip": (20, {}),
    }
    assert shown.count("20/20") == 2 and "The code ran unconfined" in shown
    assert len(ElementTree.parse(tmp_path / "there.xml").findall("testsuite")) == len(paths)
    assert scratch_folders() == before

    run("autograder", "grade", *UNTIMED, "--unconfined", "faulty helper", "--json=../here.json", cwd=root)
    (here,) = json.loads((tmp_path / "here.json").read_bytes())["submissions"]
    messages = [
        check["message"]
        for result in (here, there[paths.index("faulty helper")])
        for check in result["checks"]
        if check["id"] == "predict"
    ]
    assert messages[0] == messages[1] and "tools/größe.py, line 3" in messages[0]


def test_grade_needs_to_be_told_to_run_unconfined(tmp_path):
    write(tmp_path / "svm.ipynb", notebook())
    assert "--unconfined" in grade("svm.ipynb", cwd=tmp_path, status=3)


START = """
import os, sys, threading, time
from autograder.runner.processes import Settings, UnconfinedRunner
from autograder.runner.session import Limits, Session
session = Session(UnconfinedRunner(Settings("numpy", 1024)), Limits(cpu_seconds=600, wall_seconds=600))
session.start()
"""


def test_the_students_code_can_ask_for_the_users_name(tmp_path):
    """PyTorch does, as it loads its optimizers."""
    script = (
        START
        + "print(repr(session.run('cell', 1, 'import getpass; getpass.getuser()').error))\nsession.close()"
    )
    assert python("-c", script, cwd=tmp_path, PYTHONPATH=f"Z:{KIT}").strip() == "''"


def test_an_endless_loop_ends_with_the_process_that_started_it(tmp_path):
    """As when a student restarts the kernel during `check_saved`."""
    loop = (
        f"import os, time\nos.chdir({f'Z:{tmp_path}'!r})\nopen('began', 'w').close()\n"
        "end = time.time() + 30\nwhile time.time() < end: pass\nopen('outlived', 'w').close()"
    )
    script = START + (
        f"threading.Thread(target=session.run, args=('cell', 1, {loop!r})).start()\n"
        "while not os.path.exists('began'): time.sleep(0.05)\n"
        "os._exit(0)"
    )
    # This returns once every process that shares its pipes has ended.
    python("-c", script, cwd=tmp_path, PYTHONPATH=f"Z:{KIT}")
    assert [file.name for file in tmp_path.iterdir()] == ["began"]
