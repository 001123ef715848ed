"""A student's feedback page: one HTML file with no script, which loads nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from autograder.outputs import markup
from autograder.outputs.html import checks_html, message_html
from autograder.outputs.pages import templates
from autograder.outputs.text import look_at
from autograder.results import CheckResult, rounded, total


@dataclass(frozen=True)
class ScoreRow:
    """The score of one question or function.

    `mark` is a person's, and `remarks` have their points. `score` also holds extra credit. `awaiting` says
    that a person has yet to mark it, or to do so again.
    """

    title: str
    points: float
    score: float
    automatic: float | None
    mark: float | None
    written: bool
    awaiting: bool
    checks: Sequence[CheckResult]
    remarks: Sequence[tuple[str, float]]
    comment: str

    @property
    def extra(self) -> float:
        """The extra credit within `score`."""
        return total([self.score, -((self.automatic or 0) if self.mark is None else self.mark)])

    @property
    def losses(self) -> list[tuple[float, Markup]]:
        """The points that the checks took, with the reason, once for each diagnosis."""
        failed: dict[str, list[CheckResult]] = defaultdict(list)
        for check in self.checks:
            if check.score < check.max_score:
                failed[check.diagnosis].append(check)
        return [
            (total(check.max_score - check.score for check in checks), Markup(message_html(_reason(checks))))
            for checks in failed.values()
        ]


def _reason(checks: Sequence[CheckResult]) -> str:
    first = checks[0]
    subject = f"{', '.join(check.title for check in checks)}: " if first.status == "blocked" else ""
    return f"{subject}{first.diagnosis} {look_at(first.suspects) + '.' if first.suspects else ''}"


@dataclass(frozen=True)
class Section:
    """A piece of the student's work, as harmless HTML. It may start or end the work on a row."""

    html: str
    starts: ScoreRow | None = None
    prompt: str = ""
    ends: ScoreRow | None = None
    comment: str = ""


@dataclass(frozen=True)
class Feedback:
    """All that one page shows.

    `whole` is the score and the maximum of an assignment that has several notebooks. Work that is `tested` by
    its own cells shows their outputs, and needs no verdicts under them.
    """

    title: str
    student: str
    rows: Sequence[ScoreRow]
    penalty: float
    seconds_late: float
    notes: Sequence[str]
    parts: Sequence[Section]
    plots: Sequence[str] = ()
    tested: bool = False
    whole: tuple[float, float] | None = None


def to_html(feedback: Feedback) -> str:
    """Render the page."""
    score = max(0, total([*(row.score for row in feedback.rows), -feedback.penalty]))
    return (
        templates()
        .get_template("feedback.html.j2")
        .render(
            page=feedback,
            score=float(rounded(score)),  # a mark that kept its share may be a third
            maximum=float(total(row.points for row in feedback.rows)),
            delay=_duration(feedback.seconds_late),
            anchors={id(row): f"q{number}" for number, row in enumerate(feedback.rows, 1)},
            identity=id,
            markdown=lambda text: Markup(markup.render(text)),
            verdicts=lambda checks: Markup(checks_html(checks)),
        )
    )


def _duration(seconds: float) -> str:
    """A time in words, as "2 days, 5 minutes". Empty under a minute: Canvas may not say how late work is."""
    hours, minutes = divmod(int(seconds // 60), 60)
    counts = {"day": hours // 24, "hour": hours % 24, "minute": minutes}
    return ", ".join(f"{count} {unit}{'s' if count > 1 else ''}" for unit, count in counts.items() if count)
