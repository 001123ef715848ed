"""The class page: one HTML file with no script, which loads nothing."""

from __future__ import annotations

import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from autograder.outputs.pages import templates
from autograder.outputs.standing import Standing
from autograder.results import FORGEABLE, CheckResult

BINS = 10


@dataclass
class MistakeTally:
    """Who made one mistake, which checks found it, and how it was worded."""

    students: dict[str, Standing] = field(default_factory=dict)
    diagnoses: Counter[str] = field(default_factory=Counter)
    checks: Counter[str] = field(default_factory=Counter)


def to_html(
    assignment: str,
    standings: Sequence[Standing],
    max_points: float,
    links: Mapping[str, str],
    absent: Sequence[str] = (),
    *,
    is_file: bool = True,
) -> str:
    """Render the class page.

    `links` gives the address of a student's feedback page; `absent` names those who sent nothing.
    """
    standings = sorted(standings, key=lambda standing: (_sort_key(standing.label), standing.student))
    graded = [(standing, standing.result) for standing in standings if standing.result]
    scores = [standing.automatic for standing, _ in graded]
    names = Counter(standing.label for standing in standings)
    max_score = max((result.max_score for _, result in graded), default=0)
    verdicts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    mistakes: dict[str, MistakeTally] = defaultdict(MistakeTally)
    for standing, result in graded:
        for check in result.checks:
            verdicts[check.id, check.title][check.status] += 1
            for name in _mistakes(check):
                mistakes[name].students[standing.student] = standing
                mistakes[name].checks[check.id] += 1
                # A diagnosis of this mistake alone is the better example.
                weight = 1 if len(check.mistakes) > 1 else len(graded) + 1
                mistakes[name].diagnoses[check.diagnosis] += weight

    return (
        templates()
        .get_template("report.html.j2")
        .render(
            assignment=assignment,
            standings=standings,
            graded=[standing for standing, _ in graded],
            struggling=[standing for standing, result in graded if 2 * standing.automatic < result.max_score],
            absent=sorted(absent, key=_sort_key),
            namesakes={name for name, count in names.items() if count > 1},
            is_file=is_file,
            forgeable=FORGEABLE,
            links=links,
            median=statistics.median(scores or [0]),
            max_score=max_score,
            max_points=max_points,
            histogram=histogram(scores, max_score),
            final_histogram=histogram(
                [standing.points for standing in standings if standing.final], max_points
            ),
            verdicts=verdicts,
            percent=percent,
            mistakes=sorted(mistakes.items(), key=lambda item: (-len(item[1].students), item[0])),
        )
    )


def histogram(scores: Sequence[float], maximum: float) -> list[int]:
    """How many scores lie in each tenth of the range, and last, how many are full marks."""
    bins = Counter(min(int(round(BINS * score / maximum, 6)), BINS) if maximum else BINS for score in scores)
    return [bins[number] for number in range(BINS + 1)]


def percent(part: int, whole: int) -> int:
    """A share in whole per cent. Only none is 0, and only all is 100."""
    share = round(100 * part / whole)
    return min(max(share, 1), 99) if 0 < part < whole else share


def _sort_key(name: str) -> str:
    """A name without its accents, so that Émile comes before Zoë."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _mistakes(check: CheckResult) -> tuple[str, ...]:
    """The names to count a check under. Unexplained failures have one: many may mean a faulty assignment."""
    if check.status == "failed" and not check.mistakes:
        return (f"{check.id}: other failures",)
    return check.mistakes
