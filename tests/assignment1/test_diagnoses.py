"""Diagnoses are true, costs are fair, and both follow the instructor's solution and rubric."""

from contextlib import closing
from importlib.util import find_spec

import pytest
from assignment1.students import NAIVE, VECTORIZED, Judges, edit, failures, reseeded
from shipped import need
from support import CASES, UNREACHABLE, write

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.grading.pool import Options, grade_paths
from autograder.grading.speed import race
from autograder.intake.files import Upload

UNTIMED = "min_speedup = 2.0 => min_speedup = 0.0"


def case(name):
    return (CASES / "diagnosis" / f"{name}.py").read_text("utf-8")


def in_both(id):
    return {"loss": {id}, "gradient": {id}}


def everywhere(id):
    return in_both(id) | {"penalty": {id}}


def lost(checks):
    return sum(check.max_score - check.score for check in checks)


@pytest.fixture(scope="module")
def softmax(tmp_path_factory):
    judges = Judges.with_rubric(tmp_path_factory.mktemp("softmax"), name="softmax")
    with closing(judges.grader):
        yield judges


@pytest.mark.parametrize(
    ("name", "expected", "words"),
    [
        ("svm_constant_count", {"gradient": {"true-class-constant-count"}}, "for every other class"),
        ("svm_maximum_as_mask", {"gradient": {"margin-as-weight", "true-class-updated-once"}}, "no mask"),
        ("svm_np_float", everywhere("not-in-module"), "`np.float` has left NumPy: write plain `float`"),
        ("svm_running_count_every_class", {"gradient": {"true-class-running-count"}}, "indentation"),
        ("svm_ties_cost", in_both("ties"), "This costs 1 point"),
        ("svm_true_update_after_loop", {"gradient": {"true-class-after-loop"}}, "outside the loop"),
        ("svm_xrange_only", everywhere("python-2"), "Write `range` for `xrange`"),
        ("softmax_exp_twice", {"gradient": {"exponentiated-twice"}}, "already exponentiated"),
        ("softmax_false_axes_swapped", everywhere("shape-mismatch"), "lines shapes up from the right"),
        ("softmax_false_fixed_shape", in_both("axes-swapped"), "IndexError"),
        (
            "softmax_last_image_only",
            {"loss": {"loss-overwritten"}, "gradient": {"gradient-overwritten"}},
            "last",
        ),
        ("softmax_overflow_cost", in_both("overflow"), "This costs 1 point"),
        (
            "softmax_overflow_only_wording",
            {"loss": {"loss-sign", "overflow"}, "gradient": {"overflow"}},
            "goes wrong when the scores are large",
        ),
        ("softmax_shifts_X", in_both("mutates-input"), "is wrong too"),
    ],
)
def test_a_diagnosis_is_true(judges, softmax, name, expected, words):
    judges = softmax if name.startswith("softmax") else judges
    assert judges.both(case(name)) == expected
    assert words in " ".join(check.message for check in judges.official(case(name)))


@pytest.mark.parametrize(
    ("source", "edits", "expected"),
    [
        (NAIVE, ["* X[i]\n => * X[i]\n        return loss / N + reg * (W * W).sum(), dW / N + 2 * reg * W\n"],
         in_both("returns-in-loop")),
        (NAIVE, ["    loss = loss / N\n    dW = =>         loss = loss / N\n        dW ="],
         in_both("averaged-in-loop")),
        (NAIVE, ["loss += margin => loss = margin"], {"loss": {"loss-overwritten"}}),
        (NAIVE, ["            margin = =>             if j == y[i]: break\n            margin ="],
         in_both("class-skipped")),
        (NAIVE, ["range(N) => range(1, N)"], in_both("image-skipped")),
        (NAIVE, ["j != y[i] => j != i"], in_both("row-for-label")),
        (NAIVE, ["W.shape[1] => y.max() + 1"], in_both("classes-from-labels")),
        (NAIVE, ["W.shape[1] => len(np.unique(y))"], in_both("classes-from-labels")),
        (VECTORIZED, ["X.T @ G => (X.T @ G).astype(int)"], {"gradient": {"rounded"}}),
        (VECTORIZED, ["margins[rows, y] = 0 => margins[:, y] = 0"], in_both("columns-for-entries")),
        (VECTORIZED, ["s[rows, y][:, None] => s[rows, y]"], everywhere("shape-mismatch")),
    ],
)  # fmt: skip
def test_a_slip_in_a_loop_or_an_index_has_its_own_name(judges, source, edits, expected):
    assert judges.both(edit(source, *edits)) == expected


def test_the_notebooks_images_in_place_of_the_argument_are_not_called_a_fixed_size(judges):
    source = "X_train = np.ones((5000, 3073))\n" + edit(NAIVE, "X[i] => X_train[i]")
    assert judges.both(source) == everywhere("notebook-variable")


def test_a_function_that_returns_zeros_is_not_attempted_and_is_shown_nothing(judges):
    source = "def svm_loss_vectorized(W, X, y, reg):\n    return 0.0, np.zeros(W.shape)"
    for check in *judges.official(source), *judges.practice(source):
        assert (check.status, check.mistakes, check.evidence, check.picture) == (
            "not-attempted",
            (),
            "",
            None,
        )


def test_a_gradient_that_is_left_at_zero_is_not_shown_the_right_weights(judges):
    assert not any(check.picture for check in judges.official(edit(VECTORIZED, "X.T @ G => 0 * W")))


def test_the_example_is_one_that_the_diagnosis_is_true_of(judges):
    """It fails at W = 0 as well, but for another cause."""
    source = edit(VECTORIZED, "[rows, y] = 0 => [margins == 1] = 0", "-G.sum(1) => -(G.sum(1) ** 2) - 1")
    for seed in range(5):
        gradient = judges.official(reseeded(source, seed))[1]
        assert gradient.mistakes == ("true-class-weight",) and "W = [[0, 0, 0, 0]" not in gradient.evidence


def test_a_small_gradient_that_is_left_at_zero_is_not_called_rounded(softmax):
    source = edit(case("softmax_overflow_cost"), "np.outer(X[n], p) => 0")
    for seed in range(10):
        assert softmax.official(reseeded(source, seed))[1].mistakes == ("gradient-missing",)


def test_a_fault_in_the_diagnosis_is_the_graders_and_costs_no_points(judges, monkeypatch):
    monkeypatch.setattr("autograder.grading.mistakes.tables._weights", {}.__getitem__)
    source = "import numpy as np" + edit(VECTORIZED, "[rows, y] = 0 => [margins == 1] = 0")
    result, _ = judges.grader.grade(Upload("svm.py", {"svm.py": source.encode()}))
    assert (result.status, result.score) == ("grader-error", None)


def test_a_loss_and_a_gradient_of_different_conventions_are_told_so(tmp_path):
    judges = Judges.with_rubric(tmp_path, "penalty = false => penalty = true")
    with closing(judges.grader):
        diagnosis = judges.official(case("svm_half_loss_full_gradient"))[2].diagnosis
    assert "disagree: the loss adds `0.5 * reg" in diagnosis and "Differentiate" not in diagnosis


def test_diagnoses_follow_a_margin_that_the_instructor_has_changed(tmp_path):
    judges = Judges.with_rubric(tmp_path, UNTIMED, solution=("] + 1 => ] + 2",))
    source = edit(VECTORIZED, "] + 1 => ] + 2")
    with closing(judges.grader):
        assert judges.both(source) == {}
        assert judges.both(edit(source, ".clip(0).sum() => .sum()")) == {"loss": {"hinge-ignored"}}
        assert judges.both(edit(source, "(0).sum() => (0).sum() + 2 * N")) == {"loss": {"true-class-in-loss"}}
        assert judges.both(VECTORIZED) == in_both("margin-constant")


@pytest.mark.parametrize(
    ("source", "edits", "points"),
    [
        (VECTORIZED, ["margins[rows, y] = 0 => margins[margins == 1] = 0"], 1),
        (VECTORIZED, ["s[rows, y][:, None] => s[s == s[rows, y][:, None]].reshape(N, 1)"], 1),  # it raises
        (VECTORIZED, ["G[margins > 0] => G[margins > 0.01]"], 1),
        (VECTORIZED, ["return => X *= 2; return"], 1),
        (VECTORIZED, ["return => y[:] = 0; W *= 2; return"], 1),
        (VECTORIZED, ["dW = dW / N => pass"], 3),
        (VECTORIZED, ["loss = loss / N => loss = -loss / C"], 2),
        (VECTORIZED, ["dW = dW / N => pass", "margins[rows, y] = 0 => margins[margins == 1] = 0"], 4),
        # A cheap mistake hides no other.
        (VECTORIZED, ["return => X *= 2; return", "-G.sum(1) => -1"], 5),
        (VECTORIZED, ["return => X *= 2; return", "X @ W => X @ W + np.sin(X @ W)"], 7),
        (VECTORIZED, ["[rows, y] = 0 => [margins == 1] = 0", "X @ W => X @ W * (N < 200)"], 7),
        (VECTORIZED, ["dW = dW / N => dW = dW * (N != 500)"], 5),
        (VECTORIZED, ["[rows, y] = 0 => [margins == 1] = 0", "_vectorized => _naive"], 5),
    ],
)
def test_what_a_mistake_costs(judges, source, edits, points):
    assert lost(judges.official(edit(source, *edits))) == points


def test_overflow_costs_one_point(softmax):
    assert lost(softmax.official(case("softmax_overflow_cost"))) == 1


def test_a_rubric_without_costs_is_all_or_nothing(tmp_path):
    costs = (KIT / "assignment1/rubric.toml").read_text().partition("[costs]")[2].partition("[written]")[0]
    judges = Judges.with_rubric(tmp_path, f"[costs]{costs} => ")
    with closing(judges.grader):
        assert lost(judges.official(case("svm_ties_cost"))) == 7


def test_slow_code_is_not_told_of_things_that_it_does_not_have(tmp_path):
    judges = Judges.with_rubric(tmp_path, f"min_speedup = 2.0 => min_speedup = {UNREACHABLE}")
    with closing(judges.grader):
        speed = judges.official(edit(VECTORIZED, "X @ W => np.einsum('nd,dc->nc', X, W)"))[3]
    assert speed.mistakes == ("too-slow",) and "add.at" not in speed.message and "three" not in speed.message


@pytest.mark.parametrize("jobs", [1, 2])
def test_copies_of_code_near_the_threshold_get_one_verdict_in_a_course(tmp_path, monkeypatch, jobs):
    paths = [write(tmp_path / f"{n}/svm.py", case("add_at").replace("note 0", f"note {n}")) for n in range(6)]
    options, verdicts = Options(jobs=jobs, close_calls=tmp_path / "close-calls"), set()
    for seconds, some in (1 / 2.1, paths[:2]), (1 / 1.9, paths[2:]):
        monkeypatch.setattr("autograder.grading.speed.stopwatch.Stopwatch._baseline", lambda *_: 1.0)
        monkeypatch.setattr(
            "autograder.linear.speed.timed", lambda *args, s=seconds: (s, race.timed(*args)[1])
        )
        results = grade_paths(Assignment.load(KIT, "assignment1"), some, options)
        verdicts |= {result.score for result in results}
    assert verdicts == {8}


def test_softmax_and_the_svm_grade_tensors(tmp_path):
    need(find_spec("torch"), "PyTorch: pip install '.[torch]'")
    rubric = write(tmp_path / "torch.toml", 'arrays = "torch"\nspeed.min_speedup = 0')
    with closing(Grader(Assignment.load(KIT, "softmax", rubric))) as grader:
        assert lost(Judges(KIT, grader).official(case("torch_softmax_correct"))) == 0
    with closing(Grader(Assignment.load(KIT, "assignment1", rubric))) as grader:
        checks = Judges(KIT, grader).official(case("torch_svm_cuda"))
    assert failures(checks) == everywhere("exception") and "no GPU" in checks[0].message
