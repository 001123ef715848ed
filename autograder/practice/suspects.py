"""Searches for the faulty line of a function that has failed in a kernel, on a copy in another process."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from autograder.grading.mistakes.suspects import SearchTarget, with_suspects
from autograder.grading.trials.trial import Trial
from autograder.intake.classes import with_graded_methods
from autograder.intake.files import read_upload
from autograder.intake.statements import Statement, parse
from autograder.intake.workspace import build_workspace
from autograder.practice.origins import trace
from autograder.practice.speed import estimate_speedup
from autograder.practice.stored import Practice
from autograder.results import CheckResult
from autograder.runner.processes import Settings, UnconfinedRunner
from autograder.runner.session import Session


def find_suspects(
    checks: Sequence[CheckResult],
    *,
    name: str,
    practice: Practice,
    others: Sequence[CheckResult],
    cells: Sequence[tuple[str, str]],
) -> Sequence[CheckResult]:
    """The results with their suspect lines, or as they were if the search fails.

    `cells` are the places and texts of all the code that has run.
    """
    with suppress(Exception):
        history = [
            (place, with_graded_methods(statement, practice.template.owners))
            for place, text in cells
            for statement in parse(text) or ()
        ]
        statements = partial(_origins, history)
        code = "\n".join(source for *_, source in statements(list(practice.tasks)))
        template, rubric = practice.template, practice.rubric
        upload = read_upload(Path(practice.folder))
        workspace = build_workspace(code, name=template.name, upload=upload, written={}, template=template)
        settings = Settings(
            arrays=rubric.arrays,
            memory_mb=rubric.limits.memory_mb,
            preload=workspace.libraries,  # a first import takes longer than any statement may
            emulate_sandbox=True,
        )
        with Session(UnconfinedRunner(settings), rubric.limits) as session:
            trial = Trial(session, practice.keys[name], timer=estimate_speedup)
            target = SearchTarget(workspace, statements, others)
            return with_suspects(checks, trial=trial, session=session, target=target)
    return checks


def _origins(history: Sequence[tuple[str, Statement]], names: Sequence[str]) -> list[tuple[str, int, str]]:
    """The place, line and source of each statement that gave these names their values."""
    statements = [statement for _, statement in history]
    numbers = sorted({number for name in names for number in trace(statements, name)[0]})
    return [(history[number][0], statements[number].line, statements[number].source) for number in numbers]
