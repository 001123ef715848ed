"""The checks of two_layer_net: what they accept, what a mistake costs, and the files that they take."""

import re
import runpy
import tomllib
from contextlib import closing, contextmanager

import numpy as np
import pytest
from grading.exercise import verdicts
from numpy.testing import assert_allclose
from support import autograder, write

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.grading.mistakes.edits import apply_edits, read_edits, split_statements
from autograder.intake.files import Upload, read_upload
from autograder.runner.values import adapt

SOLUTIONS = KIT / "extras/solutions"
SOURCE = (SOLUTIONS / "two_layer_net.py").read_text()
TORCH_SOURCE = (SOLUTIONS / "two_layer_net_torch.py").read_text()
LAYERS = "affine_forward", "affine_backward", "relu_forward", "relu_backward", "softmax_loss"

OBJECT_CACHES = (
    "out, (x, w, b) => out, type('Cache', (), {'x': x, 'w': w})()",
    "x, w, _ = cache => x, w = cache.x, cache.w",
    "np.maximum(x, 0), x => np.maximum(x, 0), {'on': x > 0}",
    "(cache > 0) => cache['on']",
)
THROUGH_HELPERS = (
    "z, first_cache = affine_forward(X, W1, b1)\n        h, relu_cache = relu_forward(z)"
    " => h, both = affine_relu_forward(X, W1, b1)",
    "dz = relu_backward(dh, relu_cache)\n        _, dW1, db1 = affine_backward(dz, first_cache)"
    " => _, dW1, db1 = affine_relu_backward(dh, both)",
)
WRONG_LAYERS = {
    "affine_forward": "@ w + b => @ w",
    "affine_backward": "dout.sum(axis=0) => dout.mean(axis=0)",
    "relu_forward": "return np.maximum(x, 0) => return np.abs(x)",
    "relu_backward": "return dout * => return 2 * dout *",
    "softmax_loss": "dx[true] -= 1 => pass",
}


def edited(*edits, source=SOURCE):
    for old, new in (edit.split(" => ") for edit in edits):
        assert old in source, old
        source = source.replace(old, new)
    return source


@contextmanager
def opened(rubric=None):
    with closing(Grader(Assignment.load(KIT, "two_layer_net", rubric), search=False)) as grader:
        yield grader


@pytest.fixture(scope="module")
def grader():
    with opened() as grader:
        yield grader


def graded(grader, upload):
    if isinstance(upload, str):
        upload = Upload("net.py", {"net.py": upload.encode()})
    result, _ = grader.grade(upload)
    assert result.status == "graded", result.error
    return {check.id: check for check in result.checks}


def failing(checks):
    return {check.function for check in checks.values() if check.status != "passed"}


def lost(checks):
    return sum(check.max_score - check.score for check in checks.values())


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_the_reference_gives_values_worked_by_hand(arrays):
    pytest.importorskip(arrays)
    names = runpy.run_path(SOLUTIONS / f"two_layer_net{'_torch' * (arrays == 'torch')}.py")

    def loss(X, params):
        net = names["TwoLayerNet"](1, 2, 2, reg=0.1)
        net.params = params
        return net.loss(X, [0])

    # The hidden units are 2 and 0, and both scores 2.
    params = {"W1": [[1.0, -1.0]], "b1": [0.0, 0.0], "W2": [[1.0, 0.0], [3.0, 0.0]], "b2": [0.0, 2.0]}
    value, grads = adapt(loss, arrays)(np.array([[2.0]]), {k: np.array(v) for k, v in params.items()})
    assert value == pytest.approx(np.log(2) + 0.05 * 12)
    expected = {"W1": [[-0.9, -0.1]], "b1": [-0.5, 0], "W2": [[-0.9, 1], [0.3, 0]], "b2": [-0.5, 0.5]}
    for name, gradient in expected.items():
        assert_allclose(grads[name], gradient, atol=1e-12)

    w, config = np.ones(1), None
    for position in 0.98, 0.942:
        w, config = adapt(names["sgd_momentum"], arrays)(w, np.full(1, 2.0), config)
        assert_allclose(w, position)


@pytest.mark.parametrize(
    "edits",
    [
        (),
        OBJECT_CACHES,
        THROUGH_HELPERS,
        ["(cache > 0) => (cache >= 0)"],
        ["np.maximum(x, 0), x => np.maximum(x, 0), np.maximum(x, 0)"],
        ["np.zeros(hidden_dim) => np.full_like(np.empty(hidden_dim), 0)"],
        ["-log_p[true].mean() => -np.log(np.exp(log_p[true]) + 1e-8).mean()"],
        ["-log_p[true].mean() => -np.log(np.exp(log_p[true]) + 1e-7).mean()"],
        ["-log_p[true].mean() => -np.log(np.exp(log_p[true]).clip(1e-5)).mean()"],
        [
            "import numpy as np => import numpy as np\nfrom scipy.special import logsumexp",
            "np.log(np.exp(shifted).sum(axis=1, keepdims=True)) => logsumexp(shifted, axis=1, keepdims=True)",
        ],
        ["shifted = x - => x = x.astype(np.float32); shifted = x -"],
        ["return w + velocity, => w += velocity; return w,"],
        ['(self.params[name] for name in ("W1", "b1", "W2", "b2")) => self.params.values()'],
        [
            'W1, b1, W2, b2 = (self.params[name] for name in ("W1", "b1", "W2", "b2"))'
            " => W2, W1, b1, b2 = self.params.values()",
            'self.params = { => self.params = {"W2": None} | {',
        ],
    ],
)
def test_every_right_way_earns_everything(grader, edits):
    assert verdicts(graded(grader, edited(*edits))) == {}


@pytest.mark.parametrize("style", [(), (*OBJECT_CACHES, *THROUGH_HELPERS)])
@pytest.mark.parametrize("wrong", [*([name] for name in LAYERS), LAYERS])
def test_a_wrong_layer_costs_only_its_own_points(grader, style, wrong):
    assert failing(graded(grader, edited(*style, *(WRONG_LAYERS[name] for name in wrong)))) == set(wrong)


CLIPS_IN_PLACE = "return np.maximum(x, 0), x => x[x < 0] = 0; return x, x"
MASKS_ZEROS = "return dout * (cache > 0) => dout[cache == 0] = 0; return dout"


@pytest.mark.parametrize(
    ("edits", "id", "score", "mistakes"),
    [
        ([CLIPS_IN_PLACE, MASKS_ZEROS], "relu_backward.dx", 1.5, ("mutates-input",)),
        ([CLIPS_IN_PLACE, "(cache > 0) => (cache != 0)"], "relu_backward.dx", 2, ()),
        ([CLIPS_IN_PLACE, "(cache > 0) => (cache != 0) * 2"], "relu_backward.dx", 0, ("scale",)),
        ([CLIPS_IN_PLACE, "(cache > 0) => (cache >= 0)"], "relu_backward.dx", 0, ("relu-passes-all",)),
        (["return out, (x, w, b) => w *= 2; return out, (x, w, b)"], "affine_backward.dx", 0, ("scale",)),
        # These forward passes have wrong values, and so cost nothing here.
        (["return np.maximum(x, 0), x => x[x < 0] = 7; return x, x"], "relu_backward.dx", 2, ()),
        (["np.maximum(x, 0), x => x, x.clip(0)", MASKS_ZEROS], "relu_backward.dx", 1.5, ("mutates-input",)),
    ],
)
def test_a_backward_pass_is_judged_with_its_own_forward_pass(grader, edits, id, score, mistakes):
    checks = graded(grader, edited(*edits))
    assert (checks[id].score, checks[id].mistakes) == (score, mistakes)
    assert "TwoLayerNet" not in failing(checks)


def test_a_wrong_network_is_named_beside_a_wrong_layer_and_a_wrong_helper_is_its_own(grader):
    wrong = WRONG_LAYERS["affine_backward"]
    checks = graded(grader, edited(*OBJECT_CACHES, wrong, "entropy + penalty => entropy"))
    assert {id: mistakes for id, (_, _, mistakes) in verdicts(checks).items()} == {
        "affine_backward.db": {"gradients-averaged"},
        "net.penalty": {"penalty-not-in-loss"},
    }
    checks = graded(grader, edited(*THROUGH_HELPERS, wrong, "relu_backward(dout, cache[1]) => dout"))
    assert checks["net.gradients"].mistakes == ("net-relu-not-undone",)


@pytest.mark.slow
def test_each_known_mistake_is_named_and_costs_no_more_than_the_rubric_says(grader):
    statements, assignment = split_statements(SOURCE), Assignment.load(KIT, "two_layer_net")
    edits = {edit.mistake.id: edit for edit in read_edits(assignment.mistakes_file, statements)}
    for id, edit in edits.items():
        checks = graded(grader, "\n".join(apply_edits(statements, [edit])))
        assert len(failing(checks)) == 1, id
        assert {name for check in checks.values() for name in check.mistakes} == {id}
        assert 0 < lost(checks) <= assignment.rubric.costs.get(id, 8), id


@pytest.mark.parametrize(
    ("edit", "mistake", "cost"),
    [
        ("return dout * (cache > 0) => dout[cache <= 0] = 0; return dout", "mutates-input", 0.5),
        ("return np.maximum(x, 0), x => x[x < 0] = 0; return x, x", "mutates-input", 0.5),
        ("shifted = x - => shifted = x; x -=", "mutates-input", 0.5),
        ("x - x.max(axis=1, keepdims=True) => x", "overflow", 1),
        ("x - x.max( => x - x.mean(", "overflow", 1),
        ("x.max(axis=1, keepdims=True) => x.min()", "overflow", 1),
        ("x - x.max(axis=1, keepdims=True) => x.clip(-500, 500)", "overflow", 1),
        ("x.max(axis=1, keepdims=True) => x.max(keepdims=True)", "shared-shift", 1),
        ("x.max(axis=1, keepdims=True) => np.mean(x.max(axis=1, keepdims=True))", "shared-shift", 1),
        ("-log_p[true].mean() => -np.log(np.exp(log_p[true]) + 1e-6).mean()", "log-guard", 0.5),
        ("-log_p[true].mean() => -np.log(np.exp(log_p[true]) + 1e-5).mean()", "log-guard", 0.5),
        ("dout * (cache > 0) => [cache > 0] * dout", "result-extra-axis", 2),
        ("dout * (cache > 0) => np.where(cache < 0, cache, dout)", "relu-leaks", 2),
        ("np.zeros(hidden_dim) => np.empty(hidden_dim)", "start-bias", 1),
        ("np.zeros(num_classes) => np.empty(num_classes)", "start-bias", 1),
        ("np.zeros(num_classes) => np.empty(num_classes, np.float32)", "start-bias", 1),
        ("out = x.reshape(len(x), -1) => out = x", "only-rows", 1),
        ("(dout @ w.T).reshape(x.shape) => dout @ w.T", "only-rows", 1),
        ("@ w + b => @ w + b; out = out.squeeze()", "one-image", 1),
        ("return dx, dw, db => return dx, dw, None", "unfinished", 1),
        ("np.random.randn => np.random.rand", "start-not-centred", 1),
        ("weight_scale * => weight_scale**0.5 *", "start-scale", 1),
        ("weight_scale * => 0 *", "start-alike", 2),
        ("np.zeros(hidden_dim) => np.ones(hidden_dim)", "start-bias", 1),
        ("np.zeros(hidden_dim) => np.zeros((1, hidden_dim))", "bias-extra-axis", 1),
        ("randn(input_dim, hidden_dim) => randn(hidden_dim, input_dim)", "start-shape", 2),
        ("return entropy + => W1 -= self.reg * dW1; return entropy +", "changes-params", 1),
        ('"momentum": 0.9 => "momentum": 0.5', "momentum-defaults", 1),
    ],
)
def test_the_checks_name_these_themselves(grader, edit, mistake, cost):
    checks = graded(grader, edited(edit))
    assert {name for check in checks.values() for name in check.mistakes} == {mistake}
    assert lost(checks) == cost


@pytest.mark.parametrize(
    ("edit", "mistake", "words"),
    [
        ("self.reg = reg => pass", "attribute-missing", "reads `self.reg`"),
        ("np.maximum(x, 0) => np.max(0, x)", "array-as-axis", "second argument is an axis"),
        ("np.maximum(x, 0) => np.max(x, 0)", "relu-reduces", "along an axis"),
        ("np.maximum(x, 0) => max(x, 0)", "array-as-condition", "one truth value"),
        ("np.log( => np.log10(", "log-base", "base 10"),
        ("dout @ w.T => dout.dot(w)", "shape-mismatch", "equal inner sizes"),
    ],
)
def test_a_misused_function_or_a_missing_attribute_is_explained(grader, edit, mistake, words):
    failed = [check for check in graded(grader, edited(edit)).values() if check.status == "failed"]
    assert {check.mistakes for check in failed} == {(mistake,)}
    assert all(words in check.message for check in failed)


def test_a_mistake_without_a_name_gets_its_line():
    with closing(Grader(Assignment.load(KIT, "two_layer_net"))) as grader:
        checks = graded(grader, edited("relu_backward(dh, relu_cache) => relu_backward(relu_cache, dh)"))
    assert [each.source for each in checks["net.gradients"].suspects] == [
        "dz = relu_backward(relu_cache, dh)"
    ]


def test_a_backward_pass_gets_its_line_though_its_forward_pass_raises():
    source = edited("out = x.reshape(len(x), -1) @ w + b => out = layer(x)", "dout @ w.T => dout @ w")
    with closing(Grader(Assignment.load(KIT, "two_layer_net"))) as grader:
        suspects = graded(grader, source)["affine_backward.dx"].suspects
    assert [each.source for each in suspects] == ["dx = (dout @ w).reshape(x.shape)"]


def test_a_mistake_that_hides_an_overflow_gets_its_line():
    source = edited("x - x.max(axis=1, keepdims=True) => x.clip(-500, 500)", "dx[true] -= 1 => dx[true] -= 2")
    with closing(Grader(Assignment.load(KIT, "two_layer_net"))) as grader:
        assert [each.source for each in graded(grader, source)["softmax_loss.dx"].suspects] == [
            "dx[true] -= 2"
        ]


def test_with_pytorch_a_wrong_layer_costs_once_and_autograd_is_refused(tmp_path):
    pytest.importorskip("torch")
    autograd = (
        "return dout * (cache > 0) => "
        "x = cache.clone().requires_grad_(); x.relu().backward(dout); return x.grad"
    )
    with opened(write(tmp_path / "rubric.toml", 'arrays = "torch"')) as grader:
        assert verdicts(graded(grader, TORCH_SOURCE)) == {}
        checks = graded(grader, edited(autograd, source=TORCH_SOURCE))
        assert verdicts(checks) == {"relu_backward.dx": ("failed", 0, {"autograd"})}
        for name in "affine_forward", "softmax_loss":
            source = edited(*OBJECT_CACHES[:2], *THROUGH_HELPERS, WRONG_LAYERS[name], source=TORCH_SOURCE)
            assert failing(graded(grader, source)) == {name}


# A package of several files

OLDER_CLASS = """class TwoLayerNet:
    def __init__(self, input_size, hidden_size, output_size, std=1e-4):
        self.params = {}

    def loss(self, X, y=None, reg=0.0):
        return X
"""


def package(*edits, up="..", beside="."):
    """The solution in files that star-import each other, and one module that is not there."""
    parts = split_statements(edited(*THROUGH_HELPERS, *edits))

    def module(imports, *names):
        wanted = [part for part in parts if re.match(rf"(def|class) ({'|'.join(names)})\b", part)]
        return "\n".join(["from typing import Any", "import numpy as np", *imports, *wanted])

    return {
        "layers.py": module([], *LAYERS),
        "layer_utils.py": module(
            [f"from {beside}layers import *", f"from {beside}fast_layers import *"], r"affine_relu_\w+"
        ),
        "optim.py": module([], "sgd_momentum"),
        "classifiers/fc_net.py": module(
            [f"from {up}layers import *", f"from {up}layer_utils import *"], "TwoLayerNet"
        ),
        "classifiers/neural_net.py": OLDER_CLASS,
    }


def handed_in(folder, files, place="{}"):
    for name, text in files.items():
        write(folder / (place.format(name) if place else name.rpartition("/")[2]), text)
    return read_upload(folder)


@pytest.mark.slow
@pytest.mark.parametrize("imports", [{}, {"up": "course.", "beside": "course."}])
@pytest.mark.parametrize("place", ["{}", "course/{}", "my work/week 1/course/{}", "renamed/{}", ""])
def test_a_package_is_graded_from_wherever_it_was_packed(grader, tmp_path, imports, place):
    assert verdicts(graded(grader, handed_in(tmp_path / "right", package(**imports), place))) == {}
    files = package(*OBJECT_CACHES, WRONG_LAYERS["relu_forward"], **imports)
    assert failing(graded(grader, handed_in(tmp_path / "wrong", files, place))) == {"relu_forward"}


def test_the_helpers_are_not_supplied_to_code_that_never_imported_them(grader):
    source = edited(*THROUGH_HELPERS).partition("def affine_relu_forward")[0]
    assert failing(graded(grader, source)) == {"TwoLayerNet"}


def test_the_network_is_judged_without_the_file_of_helpers(grader, tmp_path):
    files = package("entropy + penalty => entropy")
    del files["layer_utils.py"]
    assert set(verdicts(graded(grader, handed_in(tmp_path, files)))) == {"net.penalty"}


def test_a_layer_that_does_not_parse_costs_only_its_own_points(grader, tmp_path):
    files = package()
    files["layers.py"] = edited("(cache > 0) => (cache > )", source=files["layers.py"])
    assert failing(graded(grader, handed_in(tmp_path, files))) == {"relu_backward"}


def test_a_class_with_other_parameters_is_told_so_if_there_is_no_other(grader, tmp_path):
    files = package()
    del files["classifiers/fc_net.py"]
    assert graded(grader, handed_in(tmp_path, files))["net.start"].mistakes == ("other-parameters",)


def test_a_lone_file_of_layers_is_judged_and_the_rest_is_missing(tmp_path):
    write(tmp_path / "layers.py", package()["layers.py"])
    arguments = "grade", "--assignment", "two_layer_net", "layers.py"
    printed = autograder(*arguments, cwd=tmp_path, status=None)
    assert "TwoLayerNet is not defined in this submission." in printed
    assert "sgd_momentum is not defined in this submission." in printed
    assert re.search(r"\b12 ?(/|of) ?25", printed)


def test_a_result_that_is_worked_out_and_not_returned_is_quoted(grader):
    check = graded(grader, edited("return out, (x => return None, (x"))["affine_forward.out"]
    assert (check.status, check.mistakes) == ("failed", ("result-dropped",))
    assert "line 12: out = x.reshape" in check.evidence


def test_starter_code_that_returns_none_is_not_attempted(grader):
    edits = "out = x.reshape(len(x), -1) @ w + b => out = None", "return dout * (cache > 0) => return None"
    source = edited(*edits).partition("def sgd_momentum")[0]
    checks = graded(grader, f"{source}def sgd_momentum(w, dw, config=None):\n    return None, config or {{}}")
    assert failing(checks) == {"affine_forward", "relu_backward", "sgd_momentum"}
    assert {status for status, _, _ in verdicts(checks).values()} == {"not-attempted"}


def test_the_page_lists_every_check_and_mistake():
    page = (KIT / "docs/lessons/two_layer_net.md").read_text()
    rubric = Assignment.load(KIT, "two_layer_net").rubric
    known = tomllib.loads((SOLUTIONS / "two_layer_net_mistakes.toml").read_text())
    assert [name for name in [*rubric.points, *rubric.costs, *known] if f"`{name}`" not in page] == []
