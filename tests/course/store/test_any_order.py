"""Whatever an instructor does, in any order, an exported grade is blank or that of a course built afresh."""

import json
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from course.term import DUE, IDS, Term, work
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from sqlalchemy import Engine, event
from support import gradebook, snapshot

pytestmark = pytest.mark.slow

STUDENTS = st.sampled_from(["ann_1", "bo_2"])
NOTEBOOKS = st.builds(
    work,
    double=st.sampled_from(["return 2 * x", "return 2 * x + 1", None]),
    essay=st.sampled_from(["essay-1", "essay-2", None]),
    poem=st.sampled_from(["poem-1", "poem-2"]),
)
SUBMISSIONS = st.one_of(NOTEBOOKS, NOTEBOOKS.map(json.dumps), NOTEBOOKS.map(dict), st.just('{"cells": ['))
POINTS = st.fixed_dictionaries({"double": st.sampled_from([8, 5])}, optional={"negate": st.just(3)})
WRITTEN = st.fixed_dictionaries({}, optional={"essay": st.sampled_from([2, 1, 3, 0]), "poem": st.just(1)})
SHARES = st.sampled_from([1, 0.5, 0.25, 0])


def killed(action, steps):
    """Do it in a process that is killed at its n-th rename, removal or commit, if it gets that far."""

    def child():
        left = [steps]

        def step(*_):
            left[0] -= 1
            if left[0] < 0:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(lambda name, _: name in ("os.rename", "os.rmdir") and step())
        event.listen(Engine, "commit", step)
        action()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def shown_answers(term, student):
    """The answer in each cell, as a marker sees it in the autograded notebook."""
    file = term.root / "autograded" / student / "assignment1/work.ipynb"
    answers = {}
    for cell in json.loads(file.read_text())["cells"] if file.is_file() else ():
        if cell["metadata"].get("nbgrader", {}).get("solution"):
            found = re.search(rf"return .*|{cell['id']}-\d", "".join(cell["source"]))
            answers[cell["id"].removesuffix("_code")] = found and found[0]
    return answers


def cells(term, student):
    """The points and the comment of each of a student's cells in the gradebook."""
    with gradebook(term.root) as book:
        notebooks = [n for s in book.assignment_submissions("assignment1") for n in s.notebooks]
        for notebook in (notebook for notebook in notebooks if notebook.student.id == student):
            comments = {each.name.removesuffix("_code"): each.manual_comment for each in notebook.comments}
            return {grade.name: (grade.max_score, comments[grade.name]) for grade in notebook.grades}
    return {}


class AnyOrder(RuleBasedStateMachine):
    """The facts are the files in submitted/, and what this class remembers of the instructor's decisions."""

    def __init__(self, folder, empty_gradebook, seen):
        super().__init__()
        self.new_term = lambda: Term(Path(tempfile.mkdtemp(dir=folder)), empty_gradebook)
        self.term, self.seen, self.fresh = self.new_term(), seen, {}
        self.assignment, self.due, self.extensions = ({"double": 8}, {"essay": 2}, 0), DUE, {}
        # A mark is for one answer: (student, cell, answer) -> share.
        self.marks, self.comments, self.upload = {}, {}, 10

    @initialize(first=NOTEBOOKS, second=NOTEBOOKS)
    def begin(self, first, second):
        self.collect("ann_1", first, late=True, kill=None)
        self.replace("bo_2", second, day=2)
        self.grade_and_mark(1)

    @rule(student=STUDENTS, content=SUBMISSIONS, late=st.booleans(), kill=st.none() | st.integers(0, 5))
    def collect(self, student, content, late, kill):
        self.upload += 1
        self.perhaps_killed(lambda: self.term.collect(student, content, self.upload, late), kill)

    @rule(student=STUDENTS, content=SUBMISSIONS, day=st.none() | st.integers(1, 4))
    def replace(self, student, content, day):
        self.term.put(student, content)
        stamp = self.term.put(student, f"2027-03-0{day} 12:30:00 +0100", "timestamp.txt")
        if day is None:
            stamp.unlink()

    @rule(
        points=POINTS, written=WRITTEN, slack=st.integers(0, 1), then=st.sampled_from(["", "init", "grade"])
    )
    def edit_assignment(self, points, written, slack, then):
        self.assignment = points, written, slack
        self.term.assign(*self.assignment)
        if then == "init":
            self.term.run("init", ".")
        elif then == "grade":
            self.grade("*")

    @rule(data=st.data())
    def change_points_and_grade(self, data):
        *tables, slack = self.assignment
        points = [{id: data.draw(st.integers(id == "double", 3)) for id in t} for t in tables]
        self.edit_assignment(*points, slack, then="grade")

    @rule(student=STUDENTS, days=st.integers(0, 3))
    def extend(self, student, days):
        self.extensions[student] = days
        self.term.run("extend", student, "--days", days)

    @rule(day=st.integers(1, 3))
    def move_due_date(self, day):
        self.due = f"2027-03-0{day} 12:00:00 UTC"
        self.term.set_due(self.due)

    @rule(student=st.just("*") | STUDENTS)
    def grade(self, student):
        self.term.autograde(student)
        for name, status in self.term.statuses().items():
            if student in ("*", name) and status == "needs autograding":
                assert (self.term.root / "submitted" / name / "assignment1/work.ipynb").read_text()[-1] == "["

    @rule(kill=st.integers(0, 16), content=NOTEBOOKS)
    def resubmit_and_kill_the_grading(self, kill, content):
        self.term.put("ann_1", content)
        self.perhaps_killed(self.term.autograde, kill)

    @rule(student=STUDENTS, cell=st.sampled_from(["essay", "poem", "double"]), share=SHARES)
    def mark(self, student, cell, share):
        """A marker's page may still be open on work that is no longer current."""
        answers, rows = shown_answers(self.term, student), cells(self.term, student)
        if cell in answers and cell in rows:
            self.comments[student, cell] = comment = f"Remark {len(self.comments)} {share}"
            self.term.mark(student, cell, share, comment)
            key = student, cell, answers[cell]
            # At no points a mark says nothing of the answer's share.
            self.marks[key] = share if rows[cell][0] else self.marks.get(key)

    @rule(share=SHARES)
    def grade_and_mark(self, share):
        self.grade("*")
        for student, status in self.term.statuses().items():
            for cell in self.assignment[1] if status == "needs manual grading" else ():
                self.mark(student, cell, share)

    @invariant()
    def each_grade_is_blank_or_right(self):
        statuses, exported = self.term.statuses(), self.term.export()
        assert exported.keys() == {name for name, status in statuses.items() if not isinstance(status, str)}
        for student in statuses.keys() - exported.keys():
            assert re.search(rf"\({IDS[student]}\): \w", self.term.said)
        self.seen.update(exported=len(exported), blank=len(statuses) - len(exported))
        if exported:
            right, right_statuses = self.afresh()
            assert exported == {student: right.get(student) for student in exported}
            assert all(abs(statuses[student] - right_statuses[student]) < 1e-9 for student in exported)

    @invariant()
    def no_comment_is_lost(self):
        for (student, cell), comment in self.comments.items():
            assert cells(self.term, student).get(cell, (0, comment))[1] == comment

    def perhaps_killed(self, action, steps):
        if steps is None:
            action()
        else:
            self.seen.update(killed=killed(action, steps))

    def afresh(self):
        submitted = self.term.root / "submitted"
        facts = repr([snapshot(submitted), self.assignment, self.due, self.extensions, self.marks])
        if facts not in self.fresh:
            term = self.new_term()
            term.assign(*self.assignment)
            term.set_due(self.due)
            shutil.copytree(submitted, term.root / "submitted")
            for student in self.extensions.keys() & {f.parent.name for f in submitted.glob("*/assignment1")}:
                term.run("extend", student, "--days", self.extensions[student])
            term.autograde()
            for (student, cell, answer), share in self.marks.items():
                current = shown_answers(term, student).get(cell, "") == answer
                if current and (share is not None or not cells(term, student)[cell][0]):
                    term.mark(student, cell, share or 0)
            self.fresh[facts] = term.export(), term.statuses()
        return self.fresh[facts]


def test_any_order_of_a_term(tmp_path, empty_gradebook):
    seen = Counter()
    run_state_machine_as_test(
        lambda: AnyOrder(tmp_path, empty_gradebook, seen),
        settings=settings(
            max_examples=int(os.environ.get("TERMS", 6)),
            stateful_step_count=15,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(seen)
    assert seen["exported"] > 20 and seen["blank"] > 10 and seen["killed"]
