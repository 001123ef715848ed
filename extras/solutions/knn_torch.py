"""The nearest-neighbour reference on tensors. Students never get this file."""

from collections.abc import Callable

import torch


class KNearestNeighbor:
    """Labels each image by a vote among the k training images that are nearest to it."""

    def train(self, X: torch.Tensor, y: torch.Tensor) -> None:
        """Remember the training images X (N, D) and their labels y (N,)."""
        self.X_train = X
        self.y_train = y

    def predict(self, X: torch.Tensor, k: int = 1, num_loops: int = 0) -> torch.Tensor:
        """The labels (M,) of the images X (M, D), by distances that take 0, 1 or 2 loops."""
        way = {0: "no_loops", 1: "one_loop", 2: "two_loops"}[num_loops]
        return self.predict_labels(getattr(self, f"compute_distances_{way}")(X), k)

    def compute_distances_two_loops(self, X: torch.Tensor) -> torch.Tensor:
        """The distances (M, N) from the images X (M, D) to the training images, a pair at a time."""
        dists = X.new_zeros((len(X), len(self.X_train)))
        for i in range(len(X)):
            for j in range(len(self.X_train)):
                gaps = X[i] - self.X_train[j]
                dists[i, j] = torch.sqrt(torch.sum(gaps**2))
        return dists

    def compute_distances_one_loop(self, X: torch.Tensor) -> torch.Tensor:
        """The same distances, a row at a time."""
        dists = X.new_zeros((len(X), len(self.X_train)))
        for i in range(len(X)):
            gaps = X[i] - self.X_train
            dists[i] = torch.sqrt(torch.sum(gaps**2, dim=1))
        return dists

    def compute_distances_no_loops(self, X: torch.Tensor) -> torch.Tensor:
        """The same distances, from one matrix product."""
        new_squares = torch.sum(X**2, dim=1)
        train_squares = torch.sum(self.X_train**2, dim=1)
        squares = new_squares[:, None] - 2 * (X @ self.X_train.T) + train_squares
        return torch.sqrt(squares.clamp(min=0))

    def predict_labels(self, dists: torch.Tensor, k: int = 1) -> torch.Tensor:
        """For each row of dists (M, N), the commonest label of the k nearest. A tie goes to the smaller."""
        labels = torch.zeros(len(dists), dtype=torch.long)
        for i in range(len(dists)):
            nearest = torch.argsort(dists[i])[:k]
            votes = self.y_train[nearest]
            labels[i] = torch.argmax(torch.bincount(votes))
        return labels


def cross_validate(
    classify: Callable[..., torch.Tensor], X: torch.Tensor, y: torch.Tensor, num_folds: int
) -> list[float]:
    """The accuracy of classify(X_train, y_train, X_held) on each fold, when it is trained on the others."""
    rows = torch.arange(len(X))
    accuracies = []
    for held in torch.tensor_split(rows, num_folds):
        rest = rows[~torch.isin(rows, held)]
        predicted = classify(X[rest], y[rest], X[held])
        accuracies.append((predicted == y[held]).double().mean().item())
    return accuracies
