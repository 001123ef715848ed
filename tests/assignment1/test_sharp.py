"""Nearly right code fails in the same way on every draw, and unusual right code on none."""

import pytest
from assignment1.students import GRID, L1, NAIVE, PREDICT, TRAIN, VECTORIZED, edit, failures, reseeded

pytestmark = pytest.mark.slow

DRAWS = 12
DRAW, STEP = "rng.choice(len(X), batch_size)", "W = W - learning_rate * dW"
RECORD = "losses.append(loss)"
SINGLE = "    N, C = =>     W, X = W.astype(np.float32), X.astype(np.float32)\n    N, C ="


def in_both(id):
    return {"loss": {id}, "gradient": {id}}


LOSSES = [
    (NAIVE, "margin > 0 => margin > 0.01", in_both("small-margins")),
    (NAIVE, "margin > 0 => margin > 1e-3", in_both("small-margins")),
    (NAIVE, "margin > 0 => margin > -0.01", in_both("small-margins")),
    (NAIVE, "margin > 0 => margin > 1e-5", {"gradient": {"small-margins"}}),
    (NAIVE, "margin > 0 => round(margin, 2) > 0", in_both("small-margins")),
    (NAIVE, "margin > 0 => 0 < margin < 1000", in_both("large-margins")),
    (NAIVE, "    N, C = =>     X, y = X[:50], y[:50]\n    N, C =", in_both("fixed-shape")),
    (NAIVE, "    N, C = =>     X, y = X[-200:], y[-200:]\n    N, C =", in_both("fixed-shape")),
    (NAIVE, "loss = loss / N => loss = loss.item() / N", in_both("no-violation")),
    (NAIVE, "2 * reg * W => 2 * min(reg, 100) * W", {"penalty": {"penalty-gradient-scale"}}),
    (NAIVE, "loss += reg => loss += 5e-6", {"penalty": {"penalty-ignores-reg"}}),
    (VECTORIZED, "G[margins > 0] => G[margins > 0.01]", {"gradient": {"small-margins"}}),
    (NAIVE, "margin > 0 => margin > -1e-5", {"gradient": {"small-margins"}}),
    (VECTORIZED, "clip(0) => clip(0, 1e5)", {"loss": {"large-margins"}}),
    (VECTORIZED, "X @ W => (X @ W).clip(-700, 700)", in_both("large-margins")),
    *[(VECTORIZED, f"return loss => return round(loss, {n})", {"loss": {"rounded"}}) for n in (2, 3, 4, 5)],
    (VECTORIZED, "return loss, dW => return loss, dW.round(4)", {"gradient": {"rounded"}}),
]
OTHERS = [
    (L1, "np.sign(W) => W / abs(W)", "zero-weights"),
    (L1, "np.sign(W) => np.array([[w / abs(w) for w in row] for row in W.tolist()])", "zero-weights"),
    (L1, "np.sign(W) => np.sign(W / abs(W).max())", "zero-weights"),
    (L1, "np.sign(W) => np.sign(W) * (abs(W) > 1e-5)", ""),
    (L1, "reg * abs(W).sum() => round(reg * abs(W).sum(), 4)", ""),
    (PREDICT, "s.argmax(1) => np.where(s == s.max(1, keepdims=True))[1]", "ties"),
    (PREDICT, "s.argmax(1) => (s == s.max(1, keepdims=True)) @ np.arange(s.shape[1])", "ties"),
    (PREDICT, "s.argmax(1) => [np.flatnonzero(row == row.max()).item() for row in s]", "ties"),
    (PREDICT, "s.argmax => s.round(4).argmax", "small-scores"),
    (PREDICT, "s.argmax => np.exp(s).argmax", "large-scores"),
    (PREDICT, "s.argmax => s.clip(-1000).argmax", "large-scores"),
    (PREDICT, "X @ W => X[:1000] @ W", "fixed-shape"),
    (PREDICT, "s.argmax(1) => s.argmax(1) if len(s) < 1000 else [[0], [0, 1]]", "fixed-shape"),
    (GRID, "return best => return best > 0", "wrong-return"),
    (TRAIN, f"{DRAW} => np.full(batch_size, rng.integers(len(X)))", "repeated-images"),
    (TRAIN, f"{DRAW} => {DRAW}.repeat(2)[:batch_size]", "repeated-images"),
    (TRAIN, "y[rows] => y[rows] % 2", "labels-mismatch"),
    (TRAIN, "choice(len(X) => choice(2 * batch_size", "sample-range"),
    (TRAIN, "choice(len(X) => choice(min(len(X), 500)", "sample-range"),
    (TRAIN, f"{DRAW} => rng.integers(1, len(X), batch_size)", "sample-range"),
    (TRAIN, f"{DRAW} => rng.integers(len(X) - batch_size + 1) + np.arange(batch_size)", "batch-not-random"),
    (TRAIN, f"{DRAW} => (step * batch_size + np.arange(batch_size)) % len(X)", "batch-not-random"),
    (TRAIN, f"{DRAW} => rows if step % 2 else {DRAW}", "same-batch"),
    (TRAIN, "learning_rate * dW => learning_rate * 0.9 ** (step // 100) * dW", "step-size"),
    (TRAIN, "learning_rate * dW => max(learning_rate, 1e-6) * dW", "step-size"),
    (TRAIN, "learning_rate * dW => 1e-7 * dW", "argument-ignored"),
    (TRAIN, "learning_rate * dW => learning_rate * dW.clip(-50, 50)", "wrong-update"),
    (TRAIN, "learning_rate * dW => learning_rate * abs(dW)", "wrong-update"),
    (TRAIN, f"{STEP} => W = (W - learning_rate * dW).round(4)", "wrong-update"),
    (TRAIN, "range(num_iters) => range(min(num_iters, 100))", "step-count"),
    (TRAIN, f"{RECORD} => {RECORD}\n        if loss < 1e-3: break", "step-count"),
    (TRAIN, "append(loss) => append(loss + 1 // 0)", "exception"),
    (TRAIN, "append(loss) => append(round(loss, 4))", "wrong-losses"),
    (TRAIN, "return W, losses => return W, losses[-100:]", "wrong-losses"),
    (GRID, "return best => return abs(best)", "wrong-return"),
    (GRID, "return best => return best.T", "wrong-return"),
    (GRID, "evaluate(model) => evaluate(model.T)", "exception"),
    (GRID, "score > top => score > top + 0.001", ""),
    (GRID, "None, -1 => None, 0.1", "wrong-return"),
    (GRID, "= score = evaluate(model) => = score = round(evaluate(model), 3)", "wrong-accuracies"),
    (GRID, "table[rate, reg] => table[round(rate, 6), reg]", "wrong-keys"),
    (GRID, "best, table => best, {k: v for v, k in {v: k for k, v in table.items()}.items()}", "ties"),
    (GRID, "return best => return max((v, fit(*k)) for k, v in table.items())[1]", "ties"),
]
RIGHT = [
    (NAIVE, SINGLE, "np.zeros(W.shape) => np.zeros_like(W)"),
    (NAIVE, "np.zeros(W.shape) => np.zeros(W.shape, np.float32)", "X[i]\n => X[i] / N\n", "dW / N => dW"),
    (NAIVE, "margin > 0 => margin >= 0"),
    (NAIVE, "margin > 0 => margin > 1e-9"),
    (VECTORIZED, SINGLE, "np.zeros((N, C)) => np.zeros((N, C), np.float32)"),
    (VECTORIZED, SINGLE, "s - s[rows, y][:, None] + 1 => s + 1 - s[rows, y][:, None]"),
    (VECTORIZED, "G[margins > 0] = 1 => G += np.sign(margins.clip(0))"),
    (L1, "np.sign(W) => np.where(W >= 0, 1, -1)"),
    (L1, "np.sign(W) => W / (abs(W) + 1e-12)"),
    (L1, "    return =>     W = W.astype(np.float32)\n    return"),
    (PREDICT, "s.argmax(1) => np.argsort(s)[:, -1]"),
    (PREDICT, "X @ W => X.astype(np.float32) @ W.astype(np.float32)"),
    (PREDICT, "s.argmax => np.exp(s - s.max(1, keepdims=True)).argmax"),
    (TRAIN, f"{DRAW} => np.sort(rng.permutation(len(X))[:batch_size])"),
    (TRAIN, f"{DRAW} => np.random.default_rng(step).integers(len(X), size=batch_size)"),
    (TRAIN, f"{STEP} => W = (W - learning_rate * dW).astype(np.float32)"),
    (TRAIN, f"{RECORD} => {RECORD}; step % 100 or print(objective(W, X, y)[0])"),
    (TRAIN, f"{RECORD} => {RECORD}; step % (num_iters // 20) or print(loss)"),
    (TRAIN, f"{RECORD} => {RECORD}; step % (num_iters // 100) or print(loss)"),
    (GRID, "None, -1 => None, 0"),
    (GRID, "return best => return best.astype(np.float32)"),
]


def on_every_draw(judges, source):
    """The failures, which practice and every draw of the grade must agree on."""
    found = judges.both(source)
    for seed in range(DRAWS):
        assert failures(judges.official(reseeded(source, seed))) == found, seed
    return found


@pytest.mark.parametrize(("source", "change", "expected"), LOSSES, ids=[row[1] for row in LOSSES])
def test_a_nearly_right_loss_fails(judges, source, change, expected):
    assert on_every_draw(judges, edit(source, change)) == expected


@pytest.mark.parametrize(("source", "change", "id"), OTHERS, ids=[row[1] for row in OTHERS])
def test_another_nearly_right_function_fails(judges, source, change, id):
    assert list(on_every_draw(judges, edit(source, change)).values()) == [{id} - {""}]


@pytest.mark.parametrize("variant", RIGHT, ids=lambda variant: variant[-1])
def test_unusual_right_code_passes(judges, variant):
    assert on_every_draw(judges, edit(*variant)) == {}


def test_a_low_cap_on_the_margins_is_never_blamed_on_something_else(judges):
    """Ordinary problems reach 10 on some draws, and then the cause is not known."""
    source = edit(VECTORIZED, "clip(0) => clip(0, 10)")
    assert set(failures(judges.practice(source))) == {"loss"}
    for seed in range(DRAWS):
        assert failures(judges.official(reseeded(source, seed))) in (
            {"loss": {"large-margins"}},
            {"loss": set()},
        )


def test_an_edge_is_not_blamed_for_a_mistake_of_its_size(judges):
    source = edit(NAIVE, "loss / N => loss / max(N, 3)")
    assert on_every_draw(judges, source) == {"loss": set()}


@pytest.mark.parametrize(
    "source",
    [
        edit(VECTORIZED, "svm_loss_vectorized => svm_loss_naive"),
        VECTORIZED + "\ndef svm_loss_naive(W, X, y, reg):\n    return svm_loss_vectorized(W, X, y, reg)\n",
    ],
    ids=["a copy", "a call"],
)
def test_the_naive_loss_needs_a_loop(judges, source):
    assert on_every_draw(judges, source) == in_both("no-loop")


@pytest.mark.parametrize("scores", ["np.array([x @ W for x in X])", "np.array([X @ w for w in W.T]).T"])
def test_one_loop_is_enough_for_the_naive_loss(judges, scores):
    source = edit(VECTORIZED, "svm_loss_vectorized => svm_loss_naive", f"X @ W => {scores}")
    assert judges.both(source) == {}
