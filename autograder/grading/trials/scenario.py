"""Judges a scenario: plays it on the student's code, and compares each value with the solution's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from autograder.grading.checks import Mistake, NotAttempted, Raised, Wrong
from autograder.grading.mistakes.diagnosis import diagnose
from autograder.grading.trials.play import Place, Play, play
from autograder.grading.trials.transcript import transcript
from autograder.grading.trials.trial import Trial
from autograder.grading.values.difference import difference
from autograder.grading.values.leaves import leaves, split_leaf

MIN_ZEROS = 3  # fewer may be a wrong answer


def judge_scenario(trial: Trial) -> None:
    """Play a scenario, and raise Wrong for the first value that differs, with its known mistakes."""
    expected, played = trial.key.played(trial.check), play(trial)
    failures = dict(_failures(played, expected, trial.rubric.tolerance["values"]))
    if not failures:
        return
    if not played.failures and _is_all_zeros(played):
        raise NotAttempted(
            "Your code gives nothing but zeros: it is not written yet, or never stores its result."
        )

    ordinary = [place for place in failures if place[0] not in played.edges]
    place = (ordinary or list(failures))[0]
    first = failures[place]
    calls = transcript(trial.client.calls, *played.calls.get(place, (0, 0)))
    first.evidence = "\n\n".join(filter(None, [calls, first.evidence]))
    if ordinary and isinstance(first, Raised):
        raise first
    edges = list(dict.fromkeys(played.edges[part] for part, _ in failures if part in played.edges))
    mistakes = diagnose(trial, played)
    if ordinary and set(mistakes) <= set(edges):
        mistakes = list(first.mistakes)
    raise Wrong(*(mistakes or edges), evidence=first.evidence)


def _failures(played: Play, expected: Play, tolerance: float) -> Iterator[tuple[Place, Wrong]]:
    """Each place at which the play differs from the solution's, in order."""
    stopped = {part for part, _ in played.failures}
    has_ended = not stopped <= set(played.edges)
    for place in sorted({*expected.values, *played.values, *played.failures}):
        label, value = played.values.get(place, (None, None))
        right_label, right = expected.values.get(place, (None, None))
        if place in played.failures:
            yield place, played.failures[place]
        elif label is not None and label == right_label:
            if wrong := difference(label, value, right, tolerance):
                yield place, wrong
        elif label is not None or not (has_ended or place[0] in stopped):
            # The scenario loops over a result, or branches on one.
            text = f"Your code gives {'no' if right_label else 'a further'} `{right_label or label}` here."
            yield place, Wrong(Mistake("wrong-return", text))


def _is_all_zeros(played: Play) -> bool:
    """Whether a play yielded nothing but zeros, as starter code does."""
    values: list[Any] = [leaf for pair in played.values.values() for _, leaf in leaves(*pair)]
    numbers = [split_leaf(value)[1] for value in values]
    is_zero = all(each.size and not each.any() for each in numbers)
    return is_zero and max((each.size for each in numbers), default=0) >= MIN_ZEROS
