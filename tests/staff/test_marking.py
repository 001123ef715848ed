"""Marks and remarks beside the formgrader and changes of points, and the order of answers."""

from contextlib import chdir
from dataclasses import replace

import pytest
from course.term import work
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cell, gradebook

from autograder.course.layout import Course
from autograder.course.store.marks import Conflict, Mark, Remark
from autograder.errors import UsageError
from autograder.staff import order
from autograder.staff.marking import Marking
from autograder.staff.requests import MarkRequest, RemarkRequest

VAGUE = Mark(marked=True, remarks=(1,), comment="See me.")


class Marker:
    def __init__(self, term):
        with chdir(term.root):
            self.marking = Marking(Course.here("assignment1"))
        self.question = self.marking.question("essay")
        self.stack = self.marking.answers(self.question)

    def give(self, mark, number=0):
        item = self.stack["items"][number]
        ids = [student["id"] for student in item["students"]]
        self.marking.give(
            self.question, MarkRequest(ids, item["answer"], self.stack["points"], Mark(**item["mark"]), mark)
        )

    def remark(self, before, after):
        self.marking.change_remark(self.question, RemarkRequest(self.stack["points"], before, after))


def with_picture(ending):
    notebook = work(essay="![](attachment:image.png)")
    cell(notebook, "essay")["attachments"] = {"image.png": {"image/png": f"iVBORw0KGgoA{ending}"}}
    return notebook


def stored(term):
    with gradebook(term.root) as book:
        ids = "essay", "work", "assignment1", "ann_1"
        return book.find_grade(*ids).manual_score, book.find_comment(*ids).manual_comment


@pytest.fixture
def marked(term):
    term.put("ann_1", work())
    term.autograde()
    marker = Marker(term)
    marker.remark(None, Remark(0, "Vague.", -0.5))
    marker.give(VAGUE)
    marker.give(VAGUE)  # the reply was lost, and the page asks again
    assert stored(term) == (1.5, "Vague.\n\nSee me.")
    return term


def test_an_answer_whose_only_remark_is_deleted_awaits_marking(marked):
    Marker(marked).remark(Remark(1, "Vague.", -0.5), None)
    assert stored(marked) == (None, "See me.")


@pytest.mark.parametrize(("comment", "expected"), [(None, "Unclear.\n\nSee me."), ("My own.", "My own.")])
def test_editing_a_remark_leaves_what_the_formgrader_stored(marked, comment, expected):
    marked.mark("ann_1", "essay", 0.25, comment)
    Marker(marked).remark(Remark(1, "Vague.", -0.5), Remark(1, "Unclear.", -1))
    assert stored(marked) == (0.5, expected)


def test_adding_to_the_comment_in_the_formgrader_keeps_its_remarks(marked):
    marked.mark("ann_1", "essay", 0.75, "Vague.\n\nSee me. Soon.")
    Marker(marked).remark(Remark(1, "Vague.", -0.5), Remark(1, "Unclear.", -1))
    assert stored(marked) == (1, "Unclear.\n\nSee me. Soon.")


def test_a_remark_gives_a_blank_answer_nothing(marked):
    marked.put("ann_1", work(essay="YOUR ANSWER HERE"))
    marked.autograde()
    Marker(marked).give(VAGUE)
    assert stored(marked)[0] == 0


def test_a_new_picture_under_the_old_name_is_marked_again(term):
    for ending in "AAAA", "BBBB":
        term.put("ann_1", with_picture(ending))
        term.autograde()
        assert term.export() == {}
        Marker(term).give(Mark(marked=True))
        assert term.export() == {"ann_1": 100}


def test_a_remark_keeps_its_share_and_an_old_page_stores_nothing(marked):
    old = Marker(marked)
    marked.assign({"double": 8}, {"essay": 6})
    marked.autograde()
    with pytest.raises(Conflict, match="now worth 6"):
        old.give(Mark(marked=True, score=1))
    Marker(marked).remark(Remark(1, "Vague.", -1.5), Remark(1, "Vague.", -2))
    assert stored(marked)[0] == 4


def test_editing_a_remark_does_not_settle_a_changed_answer(marked):
    marked.put("ann_1", work(essay="Other."))
    marked.autograde()
    Marker(marked).remark(Remark(1, "Vague.", -0.5), Remark(1, "Vague.", -1))
    assert marked.export() == {}
    Marker(marked).give(VAGUE)
    assert marked.export() == {"ann_1": 90}


@pytest.mark.parametrize("score", [-1, 2.5, float("nan")])
def test_a_score_outside_the_points_is_refused(marked, score):
    with pytest.raises(UsageError, match="between 0 and 2"):
        Marker(marked).give(replace(VAGUE, score=score))
    assert stored(marked)[0] == 1.5


def test_the_same_words_with_another_picture_are_another_answer(term):
    for student, ending in ("ann_1", "AAAA"), ("bo_2", "BBBB"), ("cy_3", "AAAA"):
        term.put(student, with_picture(ending))
    term.autograde()
    names = [sorted(each["name"] for each in item["students"]) for item in Marker(term).stack["items"]]
    assert sorted(names) == [["ann_1", "cy_3"], ["bo_2"]]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.permutations(range(24)), st.sampled_from([12, 2000]))
def test_similar_answers_follow_each_other(numbers, longest):
    topics = "the margin crosses a kink", "float rounding spoils tiny steps"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(order, "MAX_CHAIN", longest)
        found = order.similar_order([order.word_buckets(f"{topics[n % 2]} x{n}") for n in numbers])
    assert sorted(found) == list(range(24))
    assert len({numbers[index] % 2 for index in found[:12]}) == 1
