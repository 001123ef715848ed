"""The reference for the nearest-neighbour lesson. Students never get this file."""

from collections.abc import Callable

import numpy as np


class KNearestNeighbor:
    """Labels each image by a vote among the k training images that are nearest to it."""

    def train(self, X: np.ndarray, y: np.ndarray) -> None:
        """Remember the training images X (N, D) and their labels y (N,)."""
        self.X_train = X
        self.y_train = y

    def predict(self, X: np.ndarray, k: int = 1, num_loops: int = 0) -> np.ndarray:
        """The labels (M,) of the images X (M, D), by distances that take 0, 1 or 2 loops."""
        way = {0: "no_loops", 1: "one_loop", 2: "two_loops"}[num_loops]
        return self.predict_labels(getattr(self, f"compute_distances_{way}")(X), k)

    def compute_distances_two_loops(self, X: np.ndarray) -> np.ndarray:
        """The distances (M, N) from the images X (M, D) to the training images, a pair at a time."""
        dists = np.zeros((len(X), len(self.X_train)))
        for i in range(len(X)):
            for j in range(len(self.X_train)):
                gaps = X[i] - self.X_train[j]
                dists[i, j] = np.sqrt(np.sum(gaps**2))
        return dists

    def compute_distances_one_loop(self, X: np.ndarray) -> np.ndarray:
        """The same distances, a row at a time."""
        dists = np.zeros((len(X), len(self.X_train)))
        for i in range(len(X)):
            gaps = X[i] - self.X_train
            dists[i] = np.sqrt(np.sum(gaps**2, axis=1))
        return dists

    def compute_distances_no_loops(self, X: np.ndarray) -> np.ndarray:
        """The same distances, from one matrix product."""
        new_squares = np.sum(X**2, axis=1)
        train_squares = np.sum(self.X_train**2, axis=1)
        squares = new_squares[:, None] - 2 * (X @ self.X_train.T) + train_squares
        return np.sqrt(np.maximum(squares, 0))

    def predict_labels(self, dists: np.ndarray, k: int = 1) -> np.ndarray:
        """For each row of dists (M, N), the commonest label of the k nearest. A tie goes to the smaller."""
        labels = np.zeros(len(dists), dtype=int)
        for i in range(len(dists)):
            nearest = np.argsort(dists[i])[:k]
            votes = self.y_train[nearest]
            labels[i] = np.argmax(np.bincount(votes))
        return labels


def cross_validate(
    classify: Callable[..., np.ndarray], X: np.ndarray, y: np.ndarray, num_folds: int
) -> list[float]:
    """The accuracy of classify(X_train, y_train, X_held) on each fold, when it is trained on the others."""
    rows = np.arange(len(X))
    accuracies = []
    for held in np.array_split(rows, num_folds):
        rest = np.delete(rows, held)
        predicted = classify(X[rest], y[rest], X[held])
        accuracies.append(np.mean(predicted == y[held]))
    return accuracies
