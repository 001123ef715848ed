"""Slow and endless cells cost a right student nothing."""

import json

import pytest
from support import code, notebook, reference

from autograder.grading import execution
from autograder.intake.files import Upload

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


@pytest.mark.parametrize(
    "options",
    [
        "OPTIONS = dict(axis=int('1'))",
        "OPTIONS = {}\nfor name in ['axis']:\n    OPTIONS[name] = 1",
        "OPTIONS = {}\ndef set_up():\n    OPTIONS['axis'] = 1\nset_up()",
        "def set_up():\n    global OPTIONS\n    OPTIONS = {'axis': 1}\nset_up()",
    ],
)
def test_what_is_defined_after_fifty_experiments_is_not_lost(grader, options):
    result = grade(grader, [*EXPERIMENTS * 10, "from numpy import argmax as best", options], WITH_OPTIONS)
    assert result.score == 20, [result.error, *(check.message for check in result.checks)]
    assert "was left out: cell 3, line 1" in " ".join(result.notes)


@pytest.mark.parametrize("right_first", [True, False])
def test_endless_sweeps_over_a_constant_leave_it_as_it_was(grader, right_first):
    cells = ["for AXIS in range(10**12): pass"] * 50
    cells.insert(0 if right_first else 50, "for AXIS in [1]: pass")
    assert grade(grader, cells, "def predict(W, X):\n    return (X @ W).argmax(AXIS)").score == 20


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
