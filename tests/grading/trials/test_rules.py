"""The rules about loops, speed and forbidden calls, stand-ins, and private checks."""

import gzip
from contextlib import closing
from dataclasses import replace

import pytest
from grading.exercise import exercise, verdicts
from support import UNREACHABLE, with_speedup

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.outputs.gradescope import to_gradescope
from autograder.results import Result

SOLUTION = """
    import numpy as np


    def slow(A):
        return np.array([[sum(a * b) for b in A] for a in A])


    def fast(A):
        return A @ A.T


    def length(v):
        return (v @ v) ** 0.5


    def unit(v):
        return v / length(v)
"""
CHECKS = """
    @check("slow")
    def slow(trial):
        yield "products", trial.code.slow(trial.rng.normal(size=(4, 3)))
        trial.loops(2, lambda n: trial.code.slow(trial.rng.normal(size=(n, 3))))
        yield "products", trial.code.slow(trial.rng.normal(size=(2, 3)))

    @check("fast")
    def fast(trial):
        yield "products", trial.code.fast(trial.rng.normal(size=(4, 3)))
        trial.loops(0, lambda n: trial.code.fast(trial.rng.normal(size=(n, 3))))

    @check("speed", needs="fast")
    def speed(trial):
        trial.faster("fast", than="slow", on=lambda rng: (rng.normal(size=(150, 5)),))

    @check("length")
    def length(trial):
        trial.forbid("numpy.linalg.norm", "sorted", "list.sort")
        yield "length", trial.code.length(trial.rng.normal(size=4))

    @check("unit", stand_ins="length")
    def unit(trial):
        yield "unit", trial.code.unit(trial.rng.normal(size=4))

    TASKS = [Task("slow", [slow]), Task("fast", [fast, speed]), Task("length", [length])]
    TASKS += [Task("unit", [unit])]
"""
PRIVATE = '''
    @check("long")
    def long(trial):
        """A secret title"""
        yield "secret length", trial.code.length(np.arange(1000.0))

    TASKS = [Task("length", [long])]
'''
UNSEEN = {"speed": ("undecided", 0, set()), "long": ("undecided", 0, set())}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    # Any code reaches this speed-up. At 0, practice would not time it.
    rubric = "speed.min_speedup = 0.001\n[costs]\nscale = 1\n"
    with exercise(tmp_path_factory.mktemp("rules"), SOLUTION, CHECKS, private=PRIVATE, rubric=rubric) as made:
        yield made


def test_the_solution_keeps_every_rule(work):
    assert verdicts(work.grade()) == {}
    assert verdicts(work.practice()) == UNSEEN


@pytest.mark.parametrize(
    ("edit", "id", "mistake", "words"),
    [
        ("[sum(a * b) for b in A] => A @ a", "slow", "no-loop", "has one Python loop, at work.py, line 6"),
        (
            "np.array([[sum(a * b) for b in A] for a in A]) => A @ A.T",
            "slow",
            "no-loop",
            "has no Python loop",
        ),
        ("return A @ A.T => return np.array([A @ a for a in A])", "fast", "python-loop", "line 10"),
        ("return A @ A.T => return np.apply_along_axis(A.dot, 1, A)", "fast", "python-loop", "line 10"),
        ("(v @ v) ** 0.5 => np.linalg.norm(v)", "length", "forbidden-call", "`numpy.linalg.norm`"),
        ("(v @ v) ** 0.5 => sum(sorted(v * v)) ** 0.5", "length", "forbidden-call", "`sorted`"),
        ("return (v @ v) => [1].sort(); return (v @ v)", "length", "forbidden-call", "line 14"),
        (
            "def length(v):\n    return (v @ v) ** 0.5 => from numpy.linalg import norm as n\n"
            "def length(v):\n    return n(v)",
            "length",
            "forbidden-call",
            "return n(v)",
        ),
    ],
)
def test_a_broken_rule_is_named(work, edit, id, mistake, words):
    for checks in work.grade(edit), work.practice(edit):
        assert verdicts(checks)[id] == ("failed", 0, {mistake})
        assert words in checks[id].message


def test_a_library_may_call_what_the_student_may_not(work):
    edit = "return (v @ v) => import statistics; statistics.median([1, 2]); return (v @ v)"
    assert verdicts(work.grade(edit)) == {}


def test_code_without_a_loop_can_still_be_too_slow(work):
    assignment = Assignment.load(work.handout.parents[1] / "course", "work")
    with closing(Grader(with_speedup(assignment, UNREACHABLE))) as grader:
        assert verdicts(replace(work, grader=grader).grade()) == {"speed": ("failed", 0, {"too-slow"})}


def test_a_timed_result_is_verified(work):
    edit = "return A @ A.T => return A @ A.T * (len(A) < 100)"
    assert verdicts(work.grade(edit)) == {"speed": ("failed", 0, {"wrong-when-timed"})}


def test_a_wrong_factor_with_a_cost_leaves_the_speed_points(work):
    assert verdicts(work.grade("return A @ A.T => return A @ A.T / 2")) == {"fast": ("failed", 1, {"scale"})}


def test_a_wrong_function_does_not_also_cost_the_one_that_calls_it(work):
    edit = "(v @ v) ** 0.5 => v @ v + 1"
    graded = work.grade(edit)
    assert set(verdicts(graded)) == {"length", "long"}
    assert "a right length in place of yours" in graded["unit"].message
    assert work.practice(edit)["unit"].status == "undecided"
    assert set(verdicts(work.grade(edit, "v / length => 1 + v / length"))) == {"length", "long", "unit"}


def test_a_private_check_runs_only_in_the_grade_and_is_not_handed_out(work):
    edit = "(v @ v) => (v[:9] @ v[:9])"
    assert set(verdicts(work.grade(edit))) == {"long"}
    assert verdicts(work.practice(edit)) == UNSEEN
    assert "2 points in private checks" in repr(work.reports(edit)[2])
    assert not [file for file in work.handout.rglob("*.*") if b"secret" in file.read_bytes()]
    assert b"secret" not in gzip.decompress((work.handout / "practice.bin").read_bytes())


def test_gradescope_shows_a_private_check_only_once_grades_are_published(work):
    checks = work.grade("(v @ v) => (v[:9] @ v[:9])")
    results = to_gradescope(Result("x", "graded", 12, tuple(checks.values())), private=["long"])
    assert [test["name"] for test in results["tests"] if test["visibility"] != "visible"] == [
        "long: A secret title"
    ]
    assert (results["score"], results["output"]) == (
        10,
        "10 of 10 automatic points. Private checks hold 2 more.",
    )
