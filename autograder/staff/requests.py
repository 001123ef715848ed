"""Reads what the marking page sends. Each change comes with what the marker saw when they made it."""

from __future__ import annotations

from dataclasses import dataclass

from autograder.course.store.marks import Mark, Remark
from autograder.errors import UsageError
from autograder.intake.notebook import text_of

MAX_TEXT = 10_000


@dataclass(frozen=True)
class MarkRequest:
    """A request to give one mark to equal answers.

    `ids` are equal answers, whose digest is `answer`. Without `before`, any other mark is replaced.
    """

    ids: list[str]
    answer: str
    points: float
    before: Mark | None
    after: Mark

    @classmethod
    def read(cls, body: object) -> MarkRequest:
        """Read a request from its JSON. Raises UsageError if it is malformed."""
        match body:
            case {
                "ids": list(ids),
                "answer": str(answer),
                "points": int(points) | float(points),
                "before": before,
                "after": after,
            }:
                return cls(
                    list(map(str, ids)), answer, points, _mark(before) if before else None, _mark(after)
                )
        raise UsageError("that is not a request to mark")


@dataclass(frozen=True)
class RemarkRequest:
    """A request to add, edit or delete a remark.

    A new remark has no `before`, and a deleted one no `after`.
    """

    points: float
    before: Remark | None
    after: Remark | None

    @classmethod
    def read(cls, body: object) -> RemarkRequest:
        match body:
            case {"points": int(points) | float(points), "before": before, "after": after} if before or after:
                return cls(points, _remark(before) if before else None, _remark(after) if after else None)
        raise UsageError("that is not a request to change a remark")


def _mark(fields: object) -> Mark:
    """Read a mark from its JSON. Raises UsageError if it is malformed."""
    match fields:
        case {
            "marked": bool(marked),
            "remarks": list(remarks),
            "comment": str(comment),
            "score": int() | float() | None as score,
            "review": bool(review),
        } if all(isinstance(id, int) for id in remarks):
            return Mark(marked, tuple(sorted(set(remarks))), _text(comment), score, review)
    raise UsageError("that is not a mark")


def _remark(fields: object) -> Remark:
    match fields:
        case {"id": int(id), "text": str(text), "points": int(points) | float(points)}:
            return Remark(id, _text(text), points)
    raise UsageError("a remark needs a text and a number of points")


def _text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise UsageError(f"a comment or a remark has at most {MAX_TEXT:,} characters")
    return text_of(text).strip()
