"""After a change of points alone, stored verdicts are used again, and give what grading anew would."""

import pytest
import tiny
from course.term import work
from support import code, edit, nbgrader, snapshot

from autograder.course.seam import autograde


@pytest.fixture
def ran(monkeypatch):
    """The students whose code has run."""
    students, run_job = set(), autograde.run_job

    def noting(job, paths, options):
        students.update(path.parent.name for path in paths)
        return run_job(job, paths, options)

    monkeypatch.setattr(autograde, "run_job", noting)
    return students


def test_other_points_run_nothing_and_give_what_grading_would(term, ran):
    term.assign({"double": 8, "negate": 1}, {"essay": 2})
    term.collect("ann_1", work())
    term.collect("bo_2", work(double="return x"))
    term.collect("cy_3", work(negate=None, essay=None))
    term.autograde()
    for student in "ann_1", "bo_2":
        term.mark(student, "essay", 0.5)
    ran.clear()
    term.assign({"double": 3, "negate": 5}, {"essay": 2})
    term.autograde()
    assert (term.export(), ran) == ({"ann_1": 90, "bo_2": 60, "cy_3": 30}, set())
    rescored = snapshot(term.root / "autograded")
    nbgrader("autograde", "assignment1", "--force", cwd=term.root)
    assert rescored == snapshot(term.root / "autograded")


def test_a_choice_between_two_versions_is_made_again(term):
    mended = work(double="return x", essay=None)
    mended["cells"].append(code(f"def double(x):\n    {tiny.RIGHT['double']}"))
    term.assign({"double": 0}, {"essay": 2})
    term.collect("ann_1", mended)
    term.autograde()
    term.assign({"double": 8}, {"essay": 2})
    term.autograde()
    assert term.export() == {"ann_1": 80}


def test_a_mistake_with_a_cost_is_charged_again(term):
    def assign(points):
        term.assign({"double": points}, {"essay": 2})
        edit(term.root / "assignment1/checks/__init__.py", 'Mistake("",', 'Mistake("sign",')
        edit(term.root / "assignment1/rubric.toml", "[written]", "[costs]\nsign = 1\n[written]")

    assign(3)
    term.collect("ann_1", work(double="return -2 * x", essay=None))
    term.autograde()
    assign(8)
    term.autograde()
    assert term.export() == {"ann_1": 70}


@pytest.mark.parametrize("change", ["slack", "limit", "submission", "notebook"])
def test_any_other_change_beside_the_points_runs_the_code(term, ran, change):
    term.collect("ann_1", work(essay=None))
    term.autograde()
    ran.clear()
    term.assign({"double": 3}, {"essay": 2}, slack=int(change == "slack"))
    if change == "limit":
        edit(term.root / "assignment1/rubric.toml", "[written]", "[limits]\ncpu_seconds = 9\n[written]")
    if change == "submission":
        term.put("ann_1", work(double="return x + x", essay=None))
    if change == "notebook":
        (term.root / "autograded/ann_1/assignment1/work.ipynb").unlink()
    term.autograde()
    assert (term.export(), ran) == ({"ann_1": 60}, {"ann_1"})
