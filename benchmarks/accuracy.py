"""The reference's accuracy on all of CIFAR-10 with no penalty, L1 and L2, as a Markdown table.

Each row's settings are chosen on the validation images, and its test accuracy is measured once.
"""

from __future__ import annotations

import argparse
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from autograder.cifar10 import splits

ROOT = Path(__file__).resolve().parents[1]
svm = SimpleNamespace(**runpy.run_path(str(ROOT / "solutions" / "svm.py")))

STEPS, BATCH_SIZE = 3000, 200
LEARNING_RATES = [1e-8, 3e-8, 1e-7, 3e-7]


def l1_loss(W: np.ndarray, X: np.ndarray, y: np.ndarray, reg: float) -> tuple[float, np.ndarray]:
    hinge, d_hinge = svm.svm_loss_vectorized(W, X, y, 0.0)
    penalty, d_penalty = svm.l1_penalty(W, reg)
    return hinge + penalty, d_hinge + d_penalty


PENALTIES = {
    "None": (svm.svm_loss_vectorized, [0.0]),
    "L1": (l1_loss, [0.01, 0.1, 1.0]),
    "L2": (svm.svm_loss_vectorized, [1e2, 1e3, 1e4]),
}


def rows(images: np.ndarray, mean_image: np.ndarray) -> np.ndarray:
    X = np.ones((len(images), mean_image.size + 1), np.float32)
    np.subtract(images.reshape(len(images), -1), mean_image.ravel(), out=X[:, :-1])
    return X


def accuracy(W: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean(svm.predict(W, X) == y))


def fit(
    loss: Callable[..., object], X: np.ndarray, y: np.ndarray, seed: int, rate: float, reg: float
) -> np.ndarray:
    start, rng = np.zeros((X.shape[1], 10), np.float32), np.random.default_rng(seed)
    return svm.train(partial(loss, reg=reg), start, X, y, rate, STEPS, BATCH_SIZE, rng)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="copy", type=Path, help="a copy of CIFAR-10, instead of downloading")
    parser.add_argument("--seed", type=int, default=0, help="of the minibatches (%(default)s)")
    args = parser.parse_args()

    data = splits.load(ROOT, args.copy or True)
    mean_image = data.train_images.mean(axis=0).astype(np.float32)
    training = rows(data.train_images, mean_image), data.train_labels
    validation = rows(data.val_images, mean_image), data.val_labels
    test = rows(data.test_images, mean_image), data.test_labels

    print("| Penalty | Learning rate | Strength | Training | Validation | Test |\n|---|---|---|---|---|---|")
    for name, (loss, regs) in PENALTIES.items():
        W, accuracies = svm.grid_search(
            partial(fit, loss, *training, args.seed), lambda W: accuracy(W, *validation), LEARNING_RATES, regs
        )
        rate, reg = max(accuracies, key=accuracies.get)
        scores = " | ".join(f"{accuracy(W, *split):.3f}" for split in (training, validation, test))
        print(f"| {name} | {rate:g} | {reg:g} | {scores} |", flush=True)


if __name__ == "__main__":
    main()
