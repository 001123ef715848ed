"""Trains the SVM whose weights the softmax lesson compares with. Run this file to store them again."""

import numpy as np

from autograder.cifar10 import splits
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

FILE = KIT / "extras/softmax/svm_weights.npz"


def trained_svm():
    """The SVM lesson's model with the L2 penalty. In float64, no machine's rounding tips a margin over."""
    data, svm = splits.load(KIT), Assignment.load(KIT, "assignment1").reference
    pixels = (data.train_images - data.train_images.mean(axis=0)).reshape(len(data.train_images), -1)
    W, _ = svm["train"](
        lambda W, X, y: svm["svm_loss_vectorized"](W, X, y, 1e4),
        W=np.zeros((3073, 10)),
        X=np.column_stack([pixels, np.ones(len(pixels))]),
        y=data.train_labels,
        learning_rate=1e-7,
        num_iters=1500,
        batch_size=200,
        rng=np.random.default_rng(0),
    )
    return W


if __name__ == "__main__":
    np.savez_compressed(FILE, W=trained_svm().astype(np.float32))
