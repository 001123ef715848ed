"""Keeps a marking page that was opened before a change from storing a wrong mark.

The page sends back all that it was given with a grade. So each grade carries what the page shows: the
cell's points, a digest of the answer, the mark and the extra credit.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from nbgrader import api

from autograder.course.layout import Course
from autograder.course.seam.methods import replace_method
from autograder.course.store.folders import AutogradedFolders

Row = dict[str, Any]


# A browser reports no change when a mark is typed over with itself, so changed work would stay flagged.
_SAVE_RETYPED = """<script>
document.addEventListener("input", (event) => { event.target.dataset.typed = "yes"; });
document.addEventListener("change", (event) => { delete event.target.dataset.typed; });
document.addEventListener("focusout", ({ target }) => {
  if (target.matches(".score") && target.dataset.typed) $(target).trigger("change");
  delete target.dataset.typed;
});
</script></body>"""


def install(handlers: Any, pages: Any) -> None:
    """Patch the formgrader. `handlers` is the module of its API, and `pages` that of its pages."""
    replace_method(pages.SubmissionHandler, "write", _write_page)
    replace_method(handlers.GradeCollectionHandler, "get", _get)
    replace_method(handlers.GradeHandler, "put", _put)


def _write_page(handler: Any, original: Callable[[Any], None], html: Any) -> None:
    start, found, end = html.rpartition("</body>") if isinstance(html, str) else ("", "", html)
    original(start + _SAVE_RETYPED + end if found else html)


def _get(handler: Any, original: Callable[[], None]) -> None:
    """Send the grades, each with what the page is going to show."""

    def with_shown(rows: list[Row]) -> list[Row]:
        """The rows, each with the points and the answer that the page will show."""
        work = _work(handler, rows[0]) if rows else {}
        return [_showing(row, {"points": row["max_score"], "answer": work.get(row["name"])}) for row in rows]

    _amend_reply(handler, original, with_shown)


def _put(handler: Any, original: Callable[[str], None], grade_id: str) -> None:
    """Store a grade, then correct it for whatever has changed since the page was loaded."""
    grade = handler.gradebook.db.get(api.Grade, grade_id)
    mark, extra, flagged = (
        (grade.manual_score, grade.extra_credit, grade.needs_manual_grade) if grade else [None] * 3
    )

    def reconciled(row: Row) -> Row:
        if not (shown := handler.get_json_body().get("shown")):
            return row
        # The page keeps its own scale until it is loaded again.
        scale = row["max_score"] / shown["points"] if shown["points"] and row["max_score"] else 1
        is_untyped = row["manual_score"] == shown["mark"]
        is_stale = shown["answer"] != _work(handler, row).get(row["name"])
        if is_untyped and _times(shown["mark"], 1) != _times(
            mark, 1 / scale
        ):  # another marker's, and not typed over
            grade.manual_score, grade.needs_manual_grade = mark, flagged
        elif row["manual_score"] is not None:
            grade.manual_score = _times(row["manual_score"], scale if row["max_score"] else 0)
            grade.needs_manual_grade |= is_stale or bool(shown["points"]) != bool(row["max_score"])
        if row["extra_credit"] == shown["extra"]:
            grade.extra_credit = extra
        handler.gradebook.db.commit()
        now = {
            "manual_score": _times(grade.manual_score, 1 / scale),
            "extra_credit": grade.extra_credit,
            "needs_manual_grade": grade.needs_manual_grade,
            "max_score": shown["points"],
        }
        return _showing(row | now, shown)

    _amend_reply(handler, lambda: original(grade_id), reconciled)


def _showing(row: Row, shown: Row) -> Row:
    """The row with a note of what the page shows of it."""
    return row | {"shown": shown | {"mark": row["manual_score"], "extra": row["extra_credit"]}}


def _times(mark: float | None, factor: float) -> float | None:
    return None if mark is None else round(mark * factor, 12)


def _work(handler: Any, row: Row) -> dict[str, str]:
    """The digests of the answers in the grade's autograded notebook, by cell."""
    directory = handler.coursedir
    record = AutogradedFolders(Course(directory, row["assignment"], directory.config)).marked_record(
        row["student"]
    )
    prefix = f"{row['notebook']}/"
    return {key.removeprefix(prefix): each for key, each in record.work.items()} if record else {}


def _amend_reply(handler: Any, respond: Callable[[], None], amend: Callable[[Any], Any]) -> None:
    """Let nbgrader check the request and answer it, and pass the JSON that it writes through `amend`."""
    write = handler.write
    handler.write = lambda text: write(json.dumps(amend(json.loads(text))))
    try:
        respond()
    finally:
        del handler.write
