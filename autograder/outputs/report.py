"""The class page: one HTML file with no script, which loads nothing."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from autograder.outputs.report_records import Standing
from autograder.results import FORGEABLE, CheckResult

BINS = 10


@dataclass
class Mistake:
    students: dict[str, Standing] = field(default_factory=dict)
    diagnoses: Counter[str] = field(default_factory=Counter)
    checks: Counter[str] = field(default_factory=Counter)


def to_html(
    assignment: str,
    standings: Sequence[Standing],
    max_points: float,
    links: Mapping[str, str],
    absent: Sequence[str] = (),
) -> str:
    """`links` gives the address of a student's feedback page; `absent` names those who sent nothing."""
    standings = sorted(standings, key=lambda standing: (standing.label.casefold(), standing.student))
    graded = [(standing, standing.result) for standing in standings if standing.result]
    scores = [result.score or 0 for _, result in graded]
    max_score = max((result.max_score for _, result in graded), default=0)
    verdicts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    mistakes: dict[str, Mistake] = defaultdict(Mistake)
    for standing, result in graded:
        for check in result.checks:
            verdicts[check.id, check.title][check.status] += 1
            for name in _mistakes(check):
                mistakes[name].students[standing.student] = standing
                mistakes[name].checks[check.id] += 1
                # A diagnosis of this mistake alone is the better example.
                mistakes[name].diagnoses[check.diagnosis] += 1 if check.mistakes[1:] else len(graded) + 1

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["number"] = lambda value: f"{round(value, 2):g}"
    template = environment.from_string(Path(__file__).with_name("report.html.j2").read_text("utf-8"))
    return template.render(
        assignment=assignment,
        standings=standings,
        graded=[standing for standing, _ in graded],
        struggling=[standing for standing, result in graded if 2 * (result.score or 0) < result.max_score],
        absent=absent,
        forgeable=FORGEABLE,
        links=links,
        median=statistics.median(scores or [0]),
        max_score=max_score,
        max_points=max_points,
        histogram=histogram(scores, max_score),
        final_histogram=histogram([standing.points for standing in standings if standing.final], max_points),
        verdicts=verdicts,
        mistakes=sorted(mistakes.items(), key=lambda item: (-len(item[1].students), item[0])),
    )


def histogram(scores: Sequence[float], maximum: float) -> list[int]:
    """How many scores lie in each tenth of the range, and last, how many are full marks."""
    bins = Counter(min(int(round(BINS * score / maximum, 6)), BINS) if maximum else BINS for score in scores)
    return [bins[number] for number in range(BINS + 1)]


def _mistakes(check: CheckResult) -> tuple[str, ...]:
    """A failure with no known cause counts too: many of them may mean a fault in the assignment."""
    return check.mistakes or ((f"{check.id}: other failures",) if check.status == "failed" else ())
