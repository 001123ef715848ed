"""train, predict, l1_penalty and grid_search, in practice and for the grade."""

import pytest
from assignment1.students import GRID, L1, PREDICT, TRAIN, edit, failures, reseeded

DRAW, STEP = "rng.choice(len(X), batch_size)", "W = W - learning_rate * dW"
RECORD, KEEP = "losses.append(loss)", "if score > top:\n                best, top = model, score"
EPOCHS = """if step % (len(X) // batch_size) == 0:
            order = list(rng.permutation(len(X)))
        rows = [order.pop() for _ in range(batch_size)]"""

# (a right function, the ids expected after the edits, the edits)
VARIANTS = [
    (TRAIN, "", f"{DRAW} => rng.choice(len(X), batch_size, replace=False)"),
    (TRAIN, "", f"{DRAW} => rng.integers(0, len(y), size=batch_size)"),
    (TRAIN, "", f"{DRAW} => np.random.choice(len(X), batch_size)"),
    (TRAIN, "", f"{DRAW} => __import__('random').sample(range(len(X)), batch_size)"),
    (TRAIN, "", f"rows = {DRAW} => {EPOCHS}"),
    (TRAIN, "", f"{STEP} => W -= learning_rate * dW"),
    (TRAIN, "", f"{STEP} => dW *= -learning_rate; W += dW"),
    (TRAIN, "", "(W, X[rows], y[rows]) => (W=W, X=X[rows], y=y[rows])"),
    (TRAIN, "", "(W, X[rows], y[rows]) => (W, X_batch=X[rows], y_batch=y[rows])"),
    (TRAIN, "", f"{RECORD} => {RECORD}; print(objective(W, X, y)[0])"),
    (TRAIN, "", f"{RECORD} => {RECORD}; print(objective(W, X[rows], y[rows])[0])"),
    (TRAIN, "", f"{RECORD} => {RECORD}; step % (num_iters // 10) or print(f'{{loss:.3f}}')"),
    (TRAIN, "", f"{STEP} => W = W - learning_rate * objective(W, X[rows], y[rows])[1]"),
    (TRAIN, "", "return W, losses => return [W.astype(np.float32), np.array(losses, np.float32)]"),
    (TRAIN, "", "append(loss) => append(round(loss, 9).item())"),
    (TRAIN, "steps-uphill", "W - learning => W + learning"),
    (TRAIN, "never-updates", f"{STEP} => new = W - learning_rate * dW"),
    (TRAIN, "never-updates", f"{STEP} => pass", f"    return =>     {STEP}\n    return"),
    (TRAIN, "returns-first-weights", "losses = [] => losses, first = [], W", "return W => return first"),
    (TRAIN, "ignores-first-weights", "losses = [] => losses, W = [], np.zeros(W.shape)"),
    (TRAIN, "step-size", "learning_rate * dW => learning_rate * dW / batch_size"),
    (TRAIN, "wrong-update", "W - learning_rate * dW => -learning_rate * dW"),
    (TRAIN, "wrong-update", "learning_rate * dW => learning_rate * np.sign(dW)"),
    (TRAIN, "step-count", "range(num_iters) => range(1, num_iters)"),
    (TRAIN, "step-count", "    return =>         return"),
    (TRAIN, "argument-ignored", "learning_rate * dW => 1e-3 * dW"),
    (TRAIN, "argument-ignored", "learning_rate * dW => dW"),
    (TRAIN, "argument-ignored", "len(X), batch_size => len(X), 200"),
    (TRAIN, "argument-ignored", "range(num_iters) => range(20)"),
    (TRAIN, "batch-size", "len(X), batch_size => len(X), batch_size + 1"),
    (TRAIN, "whole-batch", "X[rows], y[rows] => X, y"),
    (TRAIN, "sample-range", "choice(len(X) => choice(batch_size"),
    (TRAIN, "sample-range", "choice(len(X) => choice(X.shape[1]"),
    (TRAIN, "sample-range", f"{DRAW} => rng.integers(0, len(X) - 1, batch_size)"),
    (TRAIN, "same-batch", "rng.choice => np.random.default_rng(0).choice"),
    (TRAIN, "same-batch", f"{DRAW} => np.arange(batch_size)"),
    (TRAIN, "labels-mismatch", f"y[rows] => y[{DRAW}]"),
    (TRAIN, "wrong-batch", "X[rows] => X[rows] / 255"),
    (TRAIN, "losses-after-step", f"{RECORD} => losses.append(objective(W, X[rows], y[rows])[0])"),
    (TRAIN, "wrong-losses", f"{RECORD} => pass"),
    (TRAIN, "wrong-losses", f"{RECORD} => losses.append(loss / batch_size)"),
    (TRAIN, "wrong-return", "return W, losses => return losses"),
    (TRAIN, "objective-not-called", "objective(W, X[rows], y[rows]) => 0.0, W"),
    (TRAIN, "exception", "y[rows]) => y)"),
    (
        TRAIN,
        "steps-uphill sample-range",
        "W - learning => W + learning",
        "choice(len(X) => choice(batch_size",
    ),
    (PREDICT, "", "argmax(1) => argmax(1).astype(float)"),
    (PREDICT, "", "s.argmax(1) => [int(row.argmax()) for row in s]"),
    (PREDICT, "", "s.argmax(1) => np.argsort(s)[:, -1]"),
    (PREDICT, "wrong-axis", "argmax(1) => argmax(0)"),
    (PREDICT, "wrong-axis", "argmax(1) => argmax()"),
    (PREDICT, "lowest-score", "argmax => argmin"),
    (PREDICT, "negative-scores", "s.argmax => abs(s).argmax"),
    (PREDICT, "negative-scores", "s.argmax => np.maximum(s, 0).argmax"),
    (PREDICT, "scores-not-labels", "argmax => max"),
    (PREDICT, "scores-not-labels", "s.argmax(1) => s"),
    (PREDICT, "labels-off-by-one", "argmax(1) => argmax(1) + 1"),
    (PREDICT, "wrong-return", "argmax(1) => argmax(1)[:, None]"),
    (PREDICT, "shape-mismatch", "X @ W => W @ X"),
    (L1, "", "np.sign(W) => np.where(W >= 0, 1, -1)"),
    (L1, "", "np.sign(W) => W / (abs(W) + 1e-15)"),
    (L1, "", "abs(W).sum() => np.linalg.norm(W.ravel(), 1)"),
    (L1, "penalty-loss-form", "abs(W).sum() => W.sum()"),
    (L1, "penalty-loss-form", "abs(W).sum() => abs(W.sum())"),
    (L1, "penalty-loss-form", "abs(W).sum() => np.linalg.norm(W, 1)"),
    (
        L1,
        "penalty-loss-form penalty-gradient-form",
        "abs(W).sum() => abs(W).mean()",
        "sign(W) => sign(W) / W.size",
    ),
    (L1, "penalty-gradient-form", "np.sign(W) => W"),
    (L1, "penalty-gradient-form", "np.sign(W) => (W > 0)"),
    (L1, "penalty-gradient-scale", "np.sign(W) => 2 * np.sign(W)"),
    (L1, "penalty-gradient-scale", "np.sign(W) => -np.sign(W)"),
    (L1, "penalty-gradient-scalar", "np.sign(W) => np.ones_like(W)"),
    (L1, "penalty-ignores-reg", "reg * np.sign => np.sign"),
    (L1, "penalty-ignores-reg", "reg * abs => abs"),
    (L1, "mutates-input", "np.sign(W) => np.sign(W, out=W)"),
    (L1, "wrong-return", ".sum() => "),
    (GRID, "", "fit(rate, reg) => fit(rate=rate, reg=reg)", "evaluate(model) => evaluate(model=model)"),
    (GRID, "", "score > top => score >= top", "return best => return best.copy()"),
    (GRID, "", "return best => return fit(*max(table, key=table.get))"),
    (GRID, "", "in regs => in np.array(regs)[::-1]"),
    (GRID, "best-never-updated", "best, top = model, score => best = model"),
    (GRID, "best-never-updated", "return best => return model"),
    (GRID, "best-never-updated", "        for reg =>         top = -1\n        for reg"),
    (GRID, "best-never-updated", f"    {KEEP} => {KEEP}"),
    (GRID, "keeps-worst", "score > top => score < top", "None, -1 => None, 2"),
    (GRID, "keeps-first", "score > top => best is None"),
    (GRID, "arguments-swapped", "fit(rate, reg) => fit(reg, rate)"),
    (GRID, "grid-incomplete", "in regs => in regs[1:]"),
    (GRID, "grid-incomplete", "    return =>         return"),
    (GRID, "wrong-keys", "table[rate, reg] => table[reg, rate]"),
    (GRID, "wrong-accuracies", "table[rate, reg] = score => table[rate, reg] = top; score"),
    (GRID, "wrong-return", "= model, score => = (rate, reg), score"),
    (GRID, "wrong-return", "return best => return top"),
]


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: f"{variant[1] or 'right'}: {variant[2]}")
def test_a_variant_gets_just_its_mistakes(judges, variant):
    right, ids, *edits = variant
    source, expected = edit(right, *edits), [set(ids.split())] if ids else []
    assert list(judges.both(source).values()) == expected
    for seed in range(2):
        assert list(failures(judges.official(reseeded(source, seed))).values()) == expected


@pytest.mark.parametrize(
    ("source", "change"),
    [
        (TRAIN, "W - learning => W + learning"),
        (PREDICT, "argmax(1) => argmax(0)"),
        (PREDICT, "s.argmax => abs(s).argmax"),
        (L1, "np.sign(W) => W"),
        (GRID, "return best => return model"),
    ],
)
def test_a_wrong_value_is_shown_beside_the_right_one(judges, source, change):
    (check,) = judges.official(edit(source, change))
    assert "\nexpected " in check.evidence and "\nyour " in check.evidence
    assert "an array of shape" not in check.evidence
