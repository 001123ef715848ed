"""Tells which answers are equal or similar, from a summary of each notebook that is kept while it lasts."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from autograder.course.layout import RESULT_FILE
from autograder.course.store.questions import Question, Questions
from autograder.course.store.records import STOCK, Record
from autograder.intake.notebook import Cell
from autograder.staff.order import word_buckets


class Summary(NamedTuple):
    """What is needed to group and order one answer.

    Equal answers have one `digest`. `by_stock` says that nbgrader itself made the grade. Its flags for review
    then mean nothing, since it sets them at each regrade.
    """

    digest: str
    words: bytes
    by_stock: bool


_KEPT: dict[Path, tuple[object, dict[str, Summary]]] = {}


def summary(paper: Questions, student: str, question: Question) -> Summary | None:
    """The summary of a student's answer as their autograded folder has it now, if it has one."""
    folder = paper.scheme.course.autograded(student)
    file = folder / f"{question.notebook}.ipynb"
    version = paper.scheme.digests, _version(file), _version(folder / RESULT_FILE)
    kept_version, summaries = _KEPT.get(file, (None, {}))
    if kept_version != version:
        cells, record = paper.cells(student, question.notebook), paper.scheme.read_record(student)
        summaries = {
            key: summarise(each, paper.work(each, cells), record)
            for key, each in paper.questions.items()
            if record and each.notebook == question.notebook
        }
        _KEPT[file] = version, summaries
    return summaries.get(question.key)


def summarise(question: Question, work: Sequence[Cell], record: Record) -> Summary:
    """Make the summary of these cells."""
    texts = [
        " ".join(cell.source.replace("&#10;", " ").split()) if cell.kind == "markdown" else cell.source
        for cell in work
    ]
    shown = [(cell.saved.get("outputs"), cell.saved.get("attachments")) for cell in work]
    verdicts = [
        (check.id, check.score, check.mistakes)
        for check in record.result.checks
        if check.function == question.key
    ]
    # A test or a task is about more than the cells beside it.
    is_answer = bool(work) and work[0].nbgrader.get("grade_id") == question.answer
    rest = None if is_answer else record.work.get(question.key)
    documents = sorted(record.documents.values()) if question.written else []
    digest = hashlib.sha256(orjson.dumps([texts, shown, verdicts, rest, documents])).hexdigest()[:24]
    return Summary(digest, word_buckets(" ".join(texts)), by_stock=record.engine == STOCK)


def _version(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns
