"""Slow and endless cells cost a right student nothing."""

import json
import re

import pytest
from support import code, notebook, reference

from autograder.grading import execution
from autograder.intake.files import Upload
from autograder.runner.session import Session, Stopped

EXPERIMENTS = [
    "while True: pass",
    "total = sum(range(10**12))",
    "import time\ntime.sleep(1000)",
    "while True:\n    try:\n        np.arange(9)\n    except BaseException:\n        pass",
    "squares = [n * n for n in range(3_000_000)]",
]
WITH_OPTIONS = "def predict(W, X):\n    return best(X @ W, OPTIONS['axis'])"


def grade(grader, before, predict):
    nb = notebook({"predict": predict})
    nb["cells"][2:2] = map(code, before)
    return grader.grade(Upload("s", {"svm.ipynb": json.dumps(nb).encode()}))[0]


@pytest.fixture
def clock(monkeypatch):
    """Makes a statement take the N seconds of its `float("Ns"[:-1])`, or none. Lists the times taken."""
    run, taken = Session.run, []

    def run_on_paper(session, place, line, source, *, stub="", limits=None):
        seconds = sum(map(float, re.findall(r'float\("(\S+)s"', source)))
        if limits and seconds > limits.cpu_seconds:
            session.seconds = limits.cpu_seconds
            taken.append(session.seconds)
            raise Stopped("time-limit", "ran out of time")
        outcome = run(session, place, line, source, stub=stub)
        session.seconds = 0 if outcome.error else seconds
        taken.append(session.seconds)
        return outcome

    monkeypatch.setattr(Session, "run", run_on_paper)
    return taken


def taking(seconds):
    return f'float("{seconds}s"[:-1])'


ENDLESS = taking("inf")
# Nothing in the text ties these to `predict`.
UNSEEN_SET_UP = {
    "setattr(np, 'AXIS', 1)": "np.AXIS",
    "import os\nos.environ.update(AXIS='1')": "int(__import__('os').environ['AXIS'])",
    "AXES = [0]\nalias = AXES\nalias.append(1)": "AXES[-1]",
    "AXES = [0]\n@(lambda f: vars(f.__globals__['np']).update(AXIS=f()))\ndef one(): return 1": "np.AXIS",
}


def along(axis):
    return f"def predict(W, X):\n    return (X @ W).argmax({axis})"


def test_what_is_defined_after_real_experiments_is_not_lost(grader):
    options = "def set_up():\n    global OPTIONS\n    OPTIONS = {'axis': 1}\nset_up()"
    result = grade(grader, [*EXPERIMENTS * 2, "from numpy import argmax as best", options], WITH_OPTIONS)
    assert result.score == 20, [result.error, *(check.message for check in result.checks)]
    assert "was left out: cell 3, line 1" in " ".join(result.notes)


@pytest.mark.parametrize("set_up", UNSEEN_SET_UP)
def test_a_quick_statement_runs_whatever_came_before_it(patient_grader, clock, set_up):
    cells = [*[ENDLESS] * 12, set_up, ENDLESS]
    assert grade(patient_grader, cells, along(UNSEEN_SET_UP[set_up])).score == 20


@pytest.mark.parametrize(("seconds", "before", "after"), [(0.05, 12, 12), (0.4, 0, 12), (0.4, 12, 0)])
def test_slower_set_up_is_run_before_a_loss_stands(patient_grader, clock, seconds, before, after):
    cells = [*[ENDLESS] * before, f"setattr(np, 'AXIS', {taking(seconds)} and 1)", *[ENDLESS] * after]
    assert grade(patient_grader, cells, along("np.AXIS")).score == 20


@pytest.mark.parametrize(("axis", "score", "seconds"), [("AXIS", 20, 8), ("AXIS - 1", 19, 16)])
def test_slow_work_is_not_repeated_for_each_endless_experiment(patient_grader, clock, axis, score, seconds):
    cells = [f"AXIS = {taking(1)} and 1", *[taking(0.07), ENDLESS] * 25]
    assert grade(patient_grader, cells, along(axis)).score == score
    assert sum(clock) < seconds  # repeating it all each time would take 46 s


@pytest.mark.parametrize("place", [0, 10, 20])
def test_endless_sweeps_over_a_constant_leave_it_as_it_was(patient_grader, clock, place):
    cells = [f"for AXIS in [{ENDLESS}]: pass"] * 20
    cells.insert(place, "for AXIS in [1]: pass")
    assert grade(patient_grader, cells, along("AXIS")).score == 20


@pytest.mark.parametrize(
    "experiment",
    [
        "hog = []\ntry:\n    while True: hog.append(np.empty(10**6))\nexcept MemoryError:\n    del hog[:2]",
        "from threading import Thread\ndef spin():\n    while True: pass\nThread(target=spin).start()",
    ],
)
def test_what_an_experiment_leaves_behind_costs_nothing(grader, experiment):
    greedy = """def predict(W, X):
    np.empty(10**7), [time.sleep(0) for _ in range(1000)]
    return (X @ W).argmax(1)"""
    result = grade(grader, ["import time", experiment], greedy)
    assert result.score == 20 and "was left out: cell 4" in " ".join(result.notes)


def test_a_slow_constant_gets_more_time_than_an_experiment(patient_grader):
    slow = "import time\nAXIS = time.sleep(1.2) or 1\ndef predict(W, X):\n    return (X @ W).argmax(AXIS)"
    assert grade(patient_grader, [], slow).score == 20


def test_cells_below_the_last_check_do_not_run_once_all_has_passed(grader):
    nb = notebook()
    nb["cells"].append(code("while True: pass"))
    result, _ = grader.grade(Upload("s", {"svm.ipynb": json.dumps(nb).encode()}))
    assert (result.score, result.notes) == (20, ())


def test_a_scripts_main_block_does_not_change_its_functions(grader):
    script = "AXIS = 1\ndef predict(W, X):\n    return (X @ W).argmax(AXIS)\n"
    script += "if __name__ == '__main__':\n    AXIS = 0"
    assert grader.grade(Upload("s", {"mine.py": script.encode()}))[0].score == 1


def test_cells_that_pass_the_limit_for_all_are_refused(grader, monkeypatch):
    monkeypatch.setattr(execution, "TOTAL_SHARE", 0.1)
    result = grade(grader, ["while True: pass"] * 5, reference("predict"))
    assert result.status == "unreadable" and "more than the limit of 0.15 s to run" in result.error
