"""Ranks the pairs of a class, and lists what a pair shares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from autograder.course.layout import Course
from autograder.errors import Unreadable
from autograder.outputs.text import printable
from autograder.similar.overlap import Fingerprints, Overlap
from autograder.similar.work import Fragment, Handout, read_handout, read_work

MAX_PAIRS = 300
MIN_SCORE = 0.1
# A pair is listed if either student is among so many closest to the other, so no group fills the list.
NEIGHBOURS = 3
MAX_CHARACTERS = 500_000
_BLOCK = 128  # students scored at once


@dataclass(frozen=True)
class Pair:
    """Two students, and how alike their work is, from 0 to 1."""

    students: tuple[str, str]
    score: float


@dataclass(frozen=True)
class ShownLine:
    """A line of code, or a sentence. It is `shared` if it counts towards the pair's score."""

    text: str
    shared: bool


class Ranking:
    """The pairs of a class that are most alike.

    `pairs` come most alike first. `left_out` says why a student is not among the `compared`.
    """

    def __init__(
        self, work: Mapping[str, Sequence[Fragment]], handout: Handout, unreadable: Mapping[str, str]
    ) -> None:
        left_out, code, prose = dict(unreadable), [], []
        self._work = work
        self.compared: list[str] = []
        for student, parts in sorted(work.items()):
            own_code = _fingerprints([part for part in parts if part.is_code], handout)
            own_prose = _fingerprints([part for part in parts if not part.is_code], handout)
            if len(own_code) or len(own_prose):
                self.compared.append(student)
                code.append(own_code)
                prose.append(own_prose)
            else:
                left_out[student] = "it adds nothing to the handout that could be compared"
        self.left_out = dict(sorted(left_out.items()))
        self._overlaps = [Overlap(code), Overlap(prose)] if len(self.compared) > 1 else []
        self.pairs = self._closest_pairs() if self._overlaps else []

    def listings(self, a: str, b: str) -> tuple[list[ShownLine], list[ShownLine]]:
        """The lines that each of two compared students changed or added, with the shared ones marked."""
        rows = {student: row for row, student in enumerate(self.compared)}
        first, second = rows[a], rows[b]
        shared = {each for overlap in self._overlaps for each in overlap.shared(first, second)}
        return _listing(self._work[a], shared), _listing(self._work[b], shared)

    def _closest_pairs(self) -> list[Pair]:
        """The most alike pairs, best first, from among each student's nearest neighbours."""
        found = {}
        for start in range(0, len(self.compared), _BLOCK):
            code, prose = (overlap.scores(slice(start, start + _BLOCK)) for overlap in self._overlaps)
            # Copied code stands out beside honest prose, and the other way round.
            for row, scores in enumerate(1 - (1 - code) * (1 - prose), start):
                scores[row] = 0
                close = np.flatnonzero(scores >= MIN_SCORE)
                for other in close[np.argsort(-scores[close], kind="stable")[:NEIGHBOURS]]:
                    students = self.compared[min(row, other)], self.compared[max(row, other)]
                    found[students] = Pair(students, round(float(scores[other]), 3))
        return sorted(found.values(), key=lambda pair: (-pair.score, pair.students))[:MAX_PAIRS]


def rank(course: Course) -> Ranking:
    """Compare what is in submitted/ now, graded or not."""
    handout = read_handout(course)
    work, unreadable = {}, {}
    for student in course.students():
        try:
            parts = read_work(course.submitted(student), handout)
            if sum(len(part.source) for part in parts) > MAX_CHARACTERS:
                raise Unreadable(f"it has more than {MAX_CHARACTERS:,} characters of its own code and text")
            work[student] = parts
        except Unreadable as error:
            unreadable[student] = printable(str(error))
    for student in course.students(step=course.directory.autograded_directory):
        if student not in work:
            unreadable.setdefault(student, f"it is gone from {course.directory.submitted_directory}/")
    return Ranking(work, handout, unreadable)


def _fingerprints(parts: Sequence[Fragment], handout: Handout) -> Fingerprints:
    found = {each for part in parts for passage in part.passages for each in passage.fingerprints}
    return np.fromiter(found - handout.fingerprints, np.int64)


def _listing(parts: Sequence[Fragment], shared: set[int]) -> list[ShownLine]:
    lines = []
    for part in parts:
        passages = (passage for passage in part.passages if not shared.isdisjoint(passage.fingerprints))
        marked = {number for passage in passages for number in passage.lines}
        lines += [ShownLine(printable(text), number in marked) for number, text in enumerate(part.lines)]
        lines.append(ShownLine("", shared=False))
    return lines[:-1]
