"""The softmax checks of 0.1.0 accepted one shift for a whole batch, and its rubric has no [costs]."""

import pytest
from released.reading import export, marks
from support import autograder, edit, nbgrader, scores, untimed, write

from autograder.grading.assignment import Assignment


@pytest.mark.slow
def test_a_shared_shift_costs_one_point_and_only_on_a_regrade(old):
    before, (score,) = marks(old), scores(old, "softmax").values()
    own = {name: (old / "softmax" / name).read_bytes() for name in ("softmax.ipynb", "rubric.toml")}
    assert b"[costs]" not in own["rubric.toml"]
    autograder("init", ".", "--assignment", "softmax", cwd=old)
    assert "1 already graded" in nbgrader("autograde", "softmax", cwd=old)
    assert marks(old) == before
    assert export(old, "moodle", "--assignment", "softmax")[0] == (old / "moodle-filled.csv").read_text()
    assert {name: (old / "softmax" / name).read_bytes() for name in own} == own

    (submitted,) = old.glob("submitted/*/softmax/softmax.ipynb")
    edit(submitted, "s.max(axis=1, keepdims=True)", "s.max()")
    nbgrader("autograde", "softmax", cwd=untimed(old, "softmax"))
    assert list(scores(old, "softmax").values()) == [score - 1]


@pytest.mark.parametrize("cost", [0, 0.5])
def test_the_rubric_has_the_last_word_on_that_cost(old, cost):
    changes = write(old / "changes.toml", f"costs.shared-shift = {cost}")
    assert Assignment.load(old, "softmax", changes).rubric.costs == {"shared-shift": cost}
