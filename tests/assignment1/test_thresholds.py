"""The tolerances and the speed threshold, held from both sides, as written and as their defaults."""

from contextlib import closing

import pytest
from assignment1.students import L1, NAIVE, TRAIN, VECTORIZED, Judges, edit, failures, reseeded

from autograder.grading.speed import race
from autograder.grading.speed import stopwatch as speed
from autograder.runner.child.host import LocalFunction

LEFT_OUT = "loss = 1e-5 => ", "gradient = 1e-5 => ", "min_speedup = 2.0 => "


@pytest.fixture(scope="module", params=[(), LEFT_OUT], ids=["rubric", "defaults"])
def strict(request, tmp_path_factory):
    judges = Judges.with_rubric(tmp_path_factory.mktemp("strict"), *request.param)
    with closing(judges.grader):
        yield judges


@pytest.fixture(autouse=True)
def speedups(monkeypatch):
    """A scripted clock: the student's timed calls have these speed-ups in turn, the last for ever."""
    script = [10.0]

    def timed(function, args):
        _, value = race.timed(function, args)
        if isinstance(function, LocalFunction):  # the solution, which gives the expected value
            return 1.0, value
        return 1 / (script.pop(0) if len(script) > 1 else script[0]), value

    monkeypatch.setattr("autograder.linear.speed.timed", timed)
    monkeypatch.setattr(speed.Stopwatch, "_baseline", lambda *_: 1.0)
    return script


@pytest.mark.parametrize(
    ("source", "change", "check", "mistakes"),
    [
        (NAIVE, "loss / N => loss / N * (1 + ERROR)", "loss", {"imprecise"}),
        (NAIVE, "dW / N => dW / N * (1 + ERROR)", "gradient", {"imprecise"}),
        (NAIVE, "loss / N => loss / N * (1 + 25 * ERROR * (N > 100))", "loss", set()),
        (NAIVE, "loss += reg => loss += (1 + ERROR) * reg", "penalty", {"imprecise"}),
        (NAIVE, "2 * reg => 2 * (1 + ERROR) * reg", "penalty", {"imprecise"}),
        (VECTORIZED, "loss / N => loss / N * (1 + ERROR * (N == 500))", "speed", {"wrong-when-timed"}),
        (VECTORIZED, "dW / N => dW / N * (1 + ERROR * (N == 500))", "speed", {"wrong-when-timed"}),
        (L1, "reg * abs => (1 + ERROR) * reg * abs", "l1_penalty", {"imprecise"}),
        (L1, "reg * np => (1 + ERROR) * reg * np", "l1_penalty", {"imprecise"}),
        (L1, "reg * abs => (1 + ERROR * (W == 0).any()) * reg * abs", "l1_penalty", {"zero-weights"}),
        (L1, "reg * np => (1 + ERROR * (W == 0).any()) * reg * np", "l1_penalty", {"zero-weights"}),
        (TRAIN, "append(loss) => append(loss * (1 + ERROR))", "train", {"wrong-losses"}),
        (TRAIN, "W = W - => W = (1 + ERROR * (step == 100)) * W -", "train", {"wrong-update"}),
    ],
    ids=lambda value: value if isinstance(value, str) and " => " in value else "",
)
def test_an_error_of_one_part_in_100_000_is_the_limit(strict, source, change, check, mistakes):
    assert failures(strict.official(edit(source, change.replace("ERROR", "8e-6")))) == {}
    assert failures(strict.official(edit(source, change.replace("ERROR", "1.2e-5")))) == {check: mistakes}


@pytest.mark.parametrize(
    ("measured", "fast_enough"),
    [
        ([1.0], False),
        ([1.95], False),
        ([2.05], True),
        ([3.5], True),
        ([1.6, 1.6, 1.6, 1.6, 2.1], True),  # noise only adds time, so a near miss is measured again
        ([0.5, 2.5], True),
    ],
    ids=str,
)
def test_twice_the_speed_of_the_reference_is_the_limit(strict, speedups, measured, fast_enough):
    speedups[:] = measured
    assert failures(strict.official(reseeded(VECTORIZED, measured))) == (
        {} if fast_enough else {"speed": {"too-slow"}}
    )
