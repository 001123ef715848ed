"""Mistakes are edits of the solution. They are named alone and combined, and have their costs."""

import gzip
import itertools

import pytest
from grading.exercise import exercise, verdicts

from autograder.outputs.gradescope import to_gradescope
from autograder.results import Result

SOLUTION = """
    import numpy as np


    def spread(A):
        centred = A - A.mean(axis=0)
        squares = (centred**2).sum(axis=0)
        return np.sqrt(squares / len(A))
"""
CHECKS = """
    @check("values")
    def values(trial):
        for shape in (5, 3), (4, 6):
            yield "spread", trial.code.spread(trial.rng.normal(size=shape))
        with trial.edge("one-row", "It goes wrong for a single row."):
            yield "spread", trial.code.spread(trial.rng.normal(size=(1, 3)))
        yield "spread", trial.code.spread(trial.rng.normal(size=(9, 3)))
        trial.unchanged()

    @check("more", needs="values")
    def more(trial):
        yield "spread", trial.code.spread(trial.rng.normal(size=(7, 4)))

    TASKS = [Task("spread", [values, more])]
"""
MISTAKES = """
    [root-missing]
    say = "You return the square of the spread."
    replace = "np.sqrt"
    with = ""

    [median]
    say = "You centre on the median."
    replace = "A.mean(axis=0)"
    with = "np.median(A, axis=0)"

    [fourth-powers]
    say = "You raise to the fourth power."
    replace = "centred**2"
    with = "centred**4"
"""
EDITS = {
    "root-missing": "np.sqrt(squares / len(A)) => squares / A.shape[0]",
    "median": "A.mean(axis=0) => np.quantile(A, 0.5, axis=0)",
    "fourth-powers": "centred**2 => centred**2 * centred**2",
    "scale": "return => return 3 *",
    "one-row": "    centred = =>     assert len(A) > 1\n    centred =",
    "mutates-input": "    squares = =>     A += 1\n    squares =",
}
COSTS = "[costs]\nroot-missing = 1\nmedian = 1.5\none-row = 0.5\nmutates-input = 0.25\n"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    with exercise(tmp_path_factory.mktemp("plain"), SOLUTION, CHECKS, mistakes=MISTAKES) as made:
        yield made


@pytest.fixture(scope="module")
def costed(tmp_path_factory):
    with exercise(
        tmp_path_factory.mktemp("costed"), SOLUTION, CHECKS, mistakes=MISTAKES, rubric=COSTS
    ) as made:
        yield made


@pytest.mark.parametrize(
    "ids", [ids for n in (1, 2, 3, 6) for ids in itertools.combinations(EDITS, n)], ids="+".join
)
def test_each_mistake_is_named_and_without_costs_earns_nothing(work, ids):
    checks = work.both(*(EDITS[id] for id in ids))
    assert verdicts(checks) == {"values": ("failed", 0, set(ids)), "more": ("blocked", 0, set())}


def test_an_unknown_mistake_gets_no_name_even_beside_a_known_one(costed):
    unknown = "squares / len(A) => squares / len(A) + 1"
    for more in (), (EDITS["median"],), (EDITS["one-row"],):
        assert verdicts(costed.both(unknown, *more))["values"] == ("failed", 0, set())


@pytest.mark.parametrize(
    ("ids", "scores"),
    [
        (["one-row"], [1.5, 2]),
        (["one-row", "mutates-input"], [1.25, 2]),
        (["root-missing"], [1, 2]),  # it fails both checks, and is charged once
        (["root-missing", "median"], [0, 1.5]),
        (["root-missing", "fourth-powers"], [0, 0]),
    ],
)
def test_a_cost_is_the_most_that_a_mistake_takes_from_a_function(costed, ids, scores):
    checks = costed.both(*(EDITS[id] for id in ids))
    assert [check.score for check in checks.values()] == scores


def test_a_cost_is_explained(costed):
    first, second = costed.grade(EDITS["root-missing"]).values()
    assert first.diagnosis.endswith("This costs 1 point.")
    assert second.diagnosis.endswith("It costs nothing here, as an earlier check has charged for it.")


def test_an_edge_or_a_rule_excuses_nothing_that_comes_after_it(costed):
    wrong_later = "squares / len(A) => squares / len(A) + (len(A) == 9)"
    for id in "one-row", "mutates-input":
        assert costed.both(EDITS[id], wrong_later)["values"].score == 0


def test_code_that_mimics_a_cheap_mistake_on_the_practice_problems_earns_nothing(costed):
    known = costed.grader._catalogue.public_key(costed.grader._assignment.tasks[0])
    check = known.task.checks[0]
    firsts = [draw[0, 0] for draw in known.draws(check).values() if known.played(check)]
    mimic = (
        f"np.sqrt(squares / len(A)) => squares / len(A) if A[0, 0] in {list(map(float, firsts))} else A[0]"
    )
    assert verdicts(costed.practice(mimic))["values"] == ("failed", 1, {"root-missing"})
    assert verdicts(costed.grade(mimic))["values"] == ("failed", 0, set())


@pytest.mark.parametrize(
    ("reveal", "has_name", "has_example"),
    [("verdict", False, False), ("mistake", True, False), ("example", True, True)],
)
def test_reveal_limits_practice_and_gradescope_but_not_the_grade(tmp_path, reveal, has_name, has_example):
    with exercise(
        tmp_path, SOLUTION, CHECKS, mistakes=MISTAKES, rubric=f'reveal = "{reveal}"\n{COSTS}'
    ) as work:
        rubric = work.handout / "rubric.toml"
        rubric.write_text(rubric.read_text().replace(reveal, "example"))  # as a student might
        graded, practised = work.grade(EDITS["median"]), work.practice(EDITS["median"])["values"]
    online = to_gradescope(Result("x", "graded", 4, tuple(graded.values())), reveal)
    for text in practised.message + str(practised.mistakes), str(online):
        assert ("median" in text, "expected" in text) == (has_name, has_example)
    assert practised.score == graded["values"].score == 0.5
    assert "median" in graded["values"].diagnosis and "expected" in graded["values"].evidence
    stored = gzip.decompress((work.handout / "practice.bin").read_bytes())
    assert (b"You centre" in stored, b"np.median" in stored) == (has_name, False)
