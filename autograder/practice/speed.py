"""Judges speed without the reference, and only where the result is clear."""

from __future__ import annotations

import math
import time

import numpy as np

from autograder.grading.checks import Mistake, Undecided, Wrong
from autograder.grading.speed.race import MAX_ROUNDS, MIN_ROUNDS, Race
from autograder.grading.trials.trial import Trial

# Multiples of the threshold. The grader's machine is another, and its baseline is slower than the estimate.
CLEARLY_FAST, CLEARLY_SLOW = 1.5, 0.4
MAX_SECONDS = 0.07  # for further rounds, which give a busy machine more chances of a quiet one


def estimate_speedup(trial: Trial, race: Race) -> float:
    """The speed-up over the race's estimate. Raises Undecided unless it is far from the threshold."""
    threshold, student, estimate = trial.rubric.min_speedup, trial.function, race.estimate
    rule = f"The grade needs {threshold:g} times the speed of the instructor's loop, on the grader's machine."
    if estimate is None:
        if threshold == 0:
            return math.inf
        args = race.draw(np.random.default_rng())
        seconds = min(race.fast(student, args)[0] for _ in range(2))
        raise Undecided(f"Undecided: here the timed input took {1000 * seconds:.3g} ms. {rule}")
    rng, best, baseline = np.random.default_rng(), math.inf, math.inf
    in_threads = 0.0
    for round in range(MAX_ROUNDS):
        if round >= MIN_ROUNDS and round * best > MAX_SECONDS:
            break
        args = race.draw(rng)
        in_threads -= _other_threads_time()
        seconds, value = race.fast(student, args)
        in_threads += _other_threads_time()
        best = min(best, seconds)
        if round == 0 and not race.agrees(args, value, estimate.expect(args)):
            text = "Your results on the large batch that is timed disagree with those on small parts of it."
            raise Wrong(Mistake("wrong-when-timed", text))
        if round < MIN_ROUNDS:
            baseline = min(baseline, estimate.seconds(args))
        if baseline / best >= CLEARLY_FAST * threshold:
            return baseline / best
    # A kernel's linear algebra may use several threads, and one busy processor then holds them all up.
    if baseline / best < CLEARLY_SLOW * threshold and in_threads < best / 10 and not is_busy():
        return baseline / best
    verdict = "may be too slow" if baseline / best < threshold else "is close to the limit"
    raise Undecided(
        f"Undecided: here it ran {baseline / best:.1f} times as fast as {estimate.name}. That {verdict}, "
        f"unless this machine is busy. {rule}"
    )


def _other_threads_time() -> float:
    return time.process_time() - time.thread_time()


def is_busy() -> bool:
    """Whether a thread that wants a processor just now has to wait for one."""
    start, worked = time.perf_counter(), time.thread_time()
    while time.perf_counter() - start < 0.08:  # several ticks of Windows's clock for threads
        pass
    return time.thread_time() - worked < 0.75 * (time.perf_counter() - start)
