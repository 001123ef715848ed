"""The nearest-neighbour lesson's checks: what they accept, what they name, and what it costs."""

import re
from contextlib import closing

import numpy as np
import pytest
from support import with_speedup, write

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.mistakes.edits import apply_edits, split_statements
from autograder.intake.files import Upload, read_upload

KNN = Assignment.load(KIT, "knn")
SOLUTION = KNN.reference_file.read_text()
EDITS = Catalogue(KNN).edits
WINNER = "np.argmax(np.bincount(votes))"
PRODUCT = "new_squares[:, None] - 2 * (X @ self.X_train.T) + train_squares"
ROW = "np.sqrt(np.sum(gaps**2, axis=1))"
READY_MADE = {"no_loops.loops": ("forbidden-call",), "no_loops.speed": ("forbidden-call",)}
PRESENT = "len(np.unique(self.y_train))"
FOLDS = "np.array_split(rows, num_folds)"


@pytest.fixture(scope="module")
def grader():
    untimed = with_speedup(KNN, 0)
    with closing(Grader(untimed, search=False)) as grader:
        yield grader


def edited(old, new):
    assert old in SOLUTION
    return SOLUTION.replace(old, new)


def lost(grader, source):
    """The checks that did not pass, by their ids."""
    result, _ = grader.grade(Upload("knn.py", {"knn.py": source.encode()}))
    assert result.status == "graded", result.error
    return {check.id: check for check in result.checks if check.status != "passed"}


def test_the_solution_gives_the_lessons_worked_examples():
    model = KNN.reference["KNearestNeighbor"]()
    model.train(np.array([[3.0, 4], [0, 1], [6, 8]]), np.array([4, 5, 6]))
    X = np.array([[0.0, 0], [6, 4]])
    for loops, way in enumerate(["no_loops", "one_loop", "two_loops"]):
        assert np.allclose(getattr(model, f"compute_distances_{way}")(X), [[5, 1, 10], [3, 45**0.5, 4]])
        assert model.predict(X, num_loops=loops).tolist() == [5, 4]

    model.train(np.zeros((6, 1)), np.array([7, 2, 7, 2, 2, 0]))
    assert [model.predict_labels(np.arange(6.0)[None], k)[0] for k in (1, 2, 3, 5)] == [7, 2, 7, 2]

    y = np.array([1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0])
    accuracies = KNN.reference["cross_validate"](lambda X, y, held: np.ones(len(held)), y[:, None], y, 3)
    assert accuracies == pytest.approx([1, 1 / 4, 2 / 3])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("np.sqrt(np.sum(gaps**2))", "np.linalg.norm(gaps)"),
        ("np.sqrt(np.sum(gaps**2))", "sum(gaps * gaps) ** 0.5"),
        ("np.zeros((len(X), len(self.X_train)))", "np.empty((len(X), len(self.X_train)), np.float32)"),
        (ROW, "np.linalg.norm(gaps, axis=-1)"),
        ("np.maximum(squares, 0)", "squares"),
        ("np.maximum(squares, 0)", "np.matrix(squares)"),
        ("np.sum(X**2, axis=1)", "np.diag(X @ X.T)"),
        ("np.argsort(dists[i])", "np.argpartition(dists[i], k)"),
        (WINNER, "max(sorted(votes), key=list(votes).count)"),
        (WINNER, "np.argmax([(votes == label).sum() for label in range(votes.max() + 1)])"),
        ("dtype=int", "dtype=float"),
        ("return labels", "return labels.tolist()"),
        ("np.delete(rows, held)", "np.delete(rows, held)[::-1]"),
        ("return accuracies", "return np.array(accuracies)"),
        ("classify(X[rest], y[rest], X[held])", "classify(X_held=X[held], X_train=X[rest], y_train=y[rest])"),
    ],
)
def test_other_right_ways_are_accepted(grader, old, new):
    assert lost(grader, edited(old, new)) == {}


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.mistake.id)
def test_each_known_mistake_is_named_and_costs_a_method_once(grader, edit):
    checks = lost(grader, "\n".join(apply_edits(split_statements(SOLUTION), [edit]))).values()
    if edit.checks == ["vote.majority"]:  # it also breaks ties in another way
        checks = [check for check in checks if check.id == "vote.majority"]
    assert {id for check in checks for id in check.mistakes} == {edit.mistake.id}
    if cost := KNN.rubric.costs.get(edit.mistake.id):
        for name in {check.function for check in checks}:
            assert sum(each.max_score - each.score for each in checks if each.function == name) == cost


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (WINNER, "(votes[:, None] == np.arange(10)).sum(axis=0).argmax()", {"vote.nearest": "ten-classes"}),
        (WINNER, f"np.argmax([sum(votes == n) for n in range({PRESENT})])", {"vote.nearest": "absent-class"}),
        (WINNER, f"np.eye({PRESENT})[votes].sum(axis=0).argmax()", {"vote.nearest": "absent-class"}),
        (WINNER, "max(set(votes.tolist()), key=list(votes).count)", {"vote.ties": "ties"}),
        ("np.sum(gaps**2))", "sum(gap**2 for gap in gaps))", {"two_loops.loops": "python-loop"}),
        (ROW, "[np.linalg.norm(gap) for gap in gaps]", {"one_loop.loops": "python-loop"}),
        ("np.sum(X**2, axis=1)", "np.array([row @ row for row in X])", {"no_loops.loops": "python-loop"}),
        (
            'a row at a time."""',
            'a row at a time."""\n        return self.compute_distances_no_loops(X)',
            {"one_loop.loops": "no-loop"},
        ),
        ("return labels", "dists.sort()\n        return labels", {"vote.majority": "mutates-input"}),
        (
            FOLDS,
            "np.split(rows, num_folds)",
            {"cross_validate.folds": "uneven-folds", "cross_validate.accuracies": "uneven-folds"},
        ),
    ],
)
def test_a_broken_rule_fails_only_its_own_check(grader, old, new, named):
    checks = lost(grader, edited(old, new))
    assert {id: check.mistakes for id, check in checks.items()} == {id: (each,) for id, each in named.items()}
    assert sum(check.max_score - check.score for check in checks.values()) in (0.5, 1)


@pytest.mark.parametrize(
    ("old", "new", "id", "mistakes"),
    [
        (WINNER, "np.sort(votes)[k // 3]", "vote.majority", ("miscounted",)),
        ("[:k]", "[k - 1 :: 2][:k]", "vote.majority", ("unanimous-vote-lost",)),
        ("[:k]", "[2 : k + 2]", "vote.nearest", ()),
        (ROW, "np.abs(gaps).max(axis=1)", "one_loop.values", ()),
    ],
)
def test_a_fault_that_is_in_no_catalogue_gets_no_name_from_it(grader, old, new, id, mistakes):
    failed = [check for check in lost(grader, edited(old, new)).values() if check.status == "failed"]
    assert [(check.id, check.mistakes) for check in failed] == [(id, mistakes)]


@pytest.mark.parametrize(
    ("winner", "evidence"),
    [
        ("np.eye(10)[votes - 1].sum(axis=0).argmax() + 1", "label 0: you give 10"),
        (f"{WINNER} - 1", "label 9: you give 8"),
        ("np.bincount(votes, minlength=10)[:9].argmax()", "label 9: you give 0"),
    ],
)
def test_a_label_that_always_comes_out_as_another_is_shown(grader, winner, evidence):
    check = lost(grader, edited(WINNER, winner))["vote.nearest"]
    assert check.mistakes == ("label-changed",)
    assert check.message.endswith(evidence)


@pytest.mark.parametrize("place", range(5))
def test_a_vote_that_leaves_any_one_neighbour_uncounted_fails_the_majority(grader, place):
    counted = f"votes if k != 5 else np.delete(votes, {place})"
    source = edited(WINNER, f"np.argmax(np.bincount({counted}))")
    assert lost(grader, source)["vote.majority"].mistakes == ("miscounted",)


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("gaps**2, axis=1", "gaps**2, axis=0", "per-pixel"),
        ("X**2, axis=1", "X**2, axis=0", "per-pixel"),
        ("X_train**2, axis=1", "X_train**2, axis=0", "per-pixel"),
        ("new_squares[:, None]", "new_squares", "row-for-column"),
        (PRODUCT, "new_squares + train_squares - 2 * (X @ self.X_train.T)", "row-for-column"),
        (PRODUCT, "(X - self.X_train) ** 2", "images-unpaired"),
        ("(X @ self.X_train.T)", "(self.X_train @ X.T)", "shape-mismatch"),
        ("return labels", "return labels, 0.25", "result-in-tuple"),
        ("return labels", "return labels[:, None]", "result-extra-axis"),
        ("np.maximum(squares, 0)", "squares.T", "result-transposed"),
        (WINNER, "np.sort([0, *votes])", "array-in-entry"),
    ],
)
def test_shapes_that_do_not_fit_are_named(grader, old, new, mistake):
    failed = [check for check in lost(grader, edited(old, new)).values() if check.status == "failed"]
    assert [check.mistakes for check in failed] == [(mistake,)]


def test_a_message_stays_true_beside_another_mistake(grader):
    check = lost(grader, edited("np.sqrt(np.sum(gaps**2))", "np.sum(gaps)"))["two_loops.values"]
    assert check.mistakes == ("root-missing", "squares-missing")
    assert "lack the square root" in check.message and "return the squares" not in check.message
    check = lost(grader, edited("np.sqrt(np.maximum(squares, 0))", "-squares"))["no_loops.values"]
    assert set(check.mistakes) == {"root-missing", "sign"}
    check = lost(grader, edited("np.sqrt(np.maximum(squares, 0))", "squares / 2"))["no_loops.values"]
    assert "0.5 times what that alone would give" in check.message
    check = lost(grader, edited("np.sqrt(np.maximum(squares, 0))", "squares**0.5 / 2"))["no_loops.values"]
    assert "0.5 times the right one" in check.message


def test_a_known_mistake_in_float16_is_named_but_earns_nothing(grader):
    rough = "np.sum(gaps.astype(np.float16) ** 2, axis=1, dtype=float)"
    check = lost(grader, edited(ROW, rough))["one_loop.values"]
    assert (check.mistakes, check.score) == (("root-missing",), 0)
    assert "float16" in check.message
    assert lost(grader, edited(ROW, f"np.sqrt({rough})"))["one_loop.values"].mistakes == ()


def test_only_the_line_of_an_unknown_name_is_blamed_for_raising():
    source = edited("np.sqrt(np.sum(gaps**2))", "length(gaps)").replace(
        "gaps = X[i] - self.X_train\n", "gaps = 0\n"
    )
    source = source.replace(ROW, "gaps[0]").replace("np.bincount(votes)", "np.histgram(votes)")
    with closing(Grader(with_speedup(KNN, 0))) as grader:
        checks = [check for check in lost(grader, source).values() if check.status == "failed"]
    assert [(check.mistakes, [each.source for each in check.suspects]) for check in checks] == [
        (("undefined-name",), ["dists[i, j] = length(gaps)"]),
        (("number-as-array",), []),
        (("not-in-module",), ["labels[i] = np.argmax(np.histgram(votes))"]),
    ]


@pytest.mark.parametrize(
    "step",
    [
        # Negating the labels on one line and again on the next would mend the tie.
        "best = max((sum(votes == each), each) for each in votes)\n{0}labels[i] = best[1]",
        # A condition that is never true would go round the line that raises.
        (
            "best = np.flatnonzero(np.bincount(votes) == np.bincount(votes).max())\n"
            "{0}if len(best) == 1:\n{0}    labels[i] = best\n{0}else:\n{0}    labels[i] = best.min()"
        ),
    ],
    ids=["sign", "branch"],
)
def test_a_right_line_is_not_blamed_for_an_edit_that_goes_round_the_fault(step):
    source = edited(f"labels[i] = {WINNER}", step.format(" " * 12))
    with closing(Grader(with_speedup(KNN, 0))) as grader:
        checks = lost(grader, source).values()
    assert checks and not any(check.suspects for check in checks)


@pytest.mark.parametrize("sizes", ["X.shape[1] != len(self.X_train)", "len(X) != len(self.X_train)"])
def test_code_that_needs_different_sizes_pays_half_a_point(grader, sizes):
    checks = lost(grader, edited("new_squares = ", f"assert {sizes}; new_squares = "))
    assert {id: (check.mistakes, check.score) for id, check in checks.items()} == {
        "no_loops.values": (("equal-sizes",), 2.5)
    }


def test_scipy_may_count_the_votes_and_measure_a_pair(grader):
    source = edited(WINNER, "stats.mode(votes).mode")
    source = source.replace("np.sqrt(np.sum(gaps**2))", "distance.euclidean(X[i], self.X_train[j])")
    assert lost(grader, f"from scipy import stats\nfrom scipy.spatial import distance\n{source}") == {}


@pytest.mark.parametrize(
    ("above", "within", "call"),
    [
        ("from scipy.spatial.distance import cdist as measure", "", "measure"),
        ("from scipy.spatial.distance import *", "", "cdist"),
        ("import scipy.spatial", "", "scipy.spatial.distance_matrix"),
        ("", "from scipy.spatial import distance; ", "distance.cdist"),
    ],
)
def test_a_ready_made_matrix_earns_only_the_points_for_its_values(grader, above, within, call):
    source = edited(f"squares = {PRODUCT}", f"{within}squares = {call}(X, self.X_train) ** 2")
    checks = lost(grader, f"{above}\n{source}")
    assert {id: check.mistakes for id, check in checks.items()} == READY_MADE
    assert all("Your code calls `scipy.spatial" in check.message for check in checks.values())


@pytest.mark.parametrize(
    ("winner", "status", "mistakes"),
    [
        ("np.argmin(np.bincount(votes))", "failed", ("fewest-votes",)),
        ("np.argmax(np.unique(votes, return_counts=True)[1])", "failed", ("position-for-label",)),
        ("np.argmax(votes)", "failed", ()),
        ("0", "not-attempted", ()),
        (f"0; {WINNER}", "failed", ("result-dropped",)),
    ],
)
def test_a_vote_that_is_zero_only_for_one_neighbour_is_attempted(grader, winner, status, mistakes):
    check = lost(grader, edited(WINNER, winner))["vote.nearest"]
    assert (check.status, check.mistakes) == (status, mistakes)


def test_folds_that_were_never_joined_are_explained(grader):
    checks = lost(grader, edited("classify(X[rest]", "classify(list(X[rest])"))
    assert "classify takes as X_train one array" in checks["cross_validate.folds"].message


def test_a_method_that_returns_its_zeros_is_not_attempted(grader):
    checks = lost(grader, edited(f"gaps = X[i] - self.X_train\n            dists[i] = {ROW}", "pass"))
    assert {id: check.status for id, check in checks.items()} == {
        "one_loop.values": "not-attempted",
        "one_loop.loops": "not-attempted",
    }


@pytest.mark.parametrize("path", ["cs231n/classifiers/k_nearest_neighbor.py", "cs231n/classifiers", "."])
def test_a_file_with_only_the_class_is_graded_alone_or_in_its_folders(grader, tmp_path, path):
    source = "from builtins import object\nfrom past.builtins import xrange\n" + SOLUTION
    write(tmp_path / "cs231n/classifiers/k_nearest_neighbor.py", source.partition("def cross_validate")[0])
    write(tmp_path / "cs231n/classifiers/__init__.py", "from cs231n.classifiers.k_nearest_neighbor import *")
    write(tmp_path / "cs231n/classifiers/linear.py", "class Linear:\n    def predict(self, X):\n        pass")
    cells = [{"cell_type": "code", "source": "from cs231n.classifiers import KNearestNeighbor"}]
    write(tmp_path / "knn.ipynb", {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    result, _ = grader.grade(read_upload(tmp_path / path))
    assert result.score == KNN.max_score - KNN.points_of("cross_validate")
    assert {check.message for check in result.checks if check.status != "passed"} == {
        "cross_validate is not defined in this submission."
    }


def test_the_solution_on_tensors_earns_every_point_and_cdist_does_not(tmp_path):
    pytest.importorskip("torch")
    rubric = write(tmp_path / "rubric.toml", 'arrays = "torch"\n[speed]\nmin_speedup = 0')
    assignment = Assignment.load(KIT, "knn", rubric)
    source = assignment.solution.read_text()
    with closing(Grader(assignment, search=False)) as grader:
        assert lost(grader, source) == {}
        checks = lost(grader, source.replace(PRODUCT, "torch.cdist(X, self.X_train) ** 2"))
    assert {id: check.mistakes for id, check in checks.items()} == READY_MADE


def test_the_page_lists_every_check_and_mistake():
    quoted = set(re.findall(r"`([\w.-]+)`", (KIT / "docs/lessons/knn.md").read_text()))
    assert {*KNN.rubric.points, *KNN.rubric.costs, *(edit.mistake.id for edit in EDITS)} - quoted == set()
