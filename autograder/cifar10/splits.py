"""The training, validation and test images, from the sample or from all of CIFAR-10."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autograder.cifar10 import official
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.copies import install_copy, is_complete
from autograder.cifar10.download import download
from autograder.datasets import DELIVERED, find_dataset

VALIDATION = 1000


@dataclass(frozen=True, repr=False)
class Splits:
    """The training, validation and test sets.

    Images are (N, 32, 32, 3) uint8, an eighth of their size as float64. Labels are (N,) int64.
    """

    train_images: np.ndarray
    train_labels: np.ndarray
    val_images: np.ndarray
    val_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray


def load(start: Path, full: bool | str | Path = False) -> Splits:
    """The sample that the folder `start` finds, or with `full` all of CIFAR-10.

    The first use of `full=True` downloads it; `full=PATH` takes it from that copy instead.
    """
    datasets = find_dataset(start, SAMPLE).parent
    if not full:
        with np.load(datasets / SAMPLE) as sample:
            return _split(
                sample["train_images"], sample["train_labels"], sample["test_images"], sample["test_labels"]
            )
    if datasets.name == DELIVERED or (not os.access(datasets, os.W_OK) and not is_complete(datasets)):
        # The course's folder is read-only for students. Theirs goes beside the assignment, not into
        # it, because the whole assignment folder is handed in.
        datasets = start.resolve().parent / "datasets"
    obtain(datasets, None if full is True else Path(full))
    return _read_full(datasets / official.BINARY_FOLDER)


def obtain(datasets: Path, copy: Path | None) -> None:
    """See that all of CIFAR-10 is in `datasets`, from `copy` or else from a mirror."""
    if is_complete(datasets):
        return
    if copy is None:
        download(datasets)
    else:
        install_copy(copy.expanduser(), datasets)


def _read_full(folder: Path) -> Splits:
    count = official.RECORDS_PER_BATCH
    images = np.empty((len(official.BATCHES), count, 32, 32, 3), np.uint8)
    labels = np.empty((len(official.BATCHES), count), np.uint8)
    for index, name in enumerate(official.BATCHES):
        records = np.fromfile(folder / f"{name}.bin", np.uint8).reshape(count, -1)
        labels[index] = records[:, 0]
        images[index] = records[:, 1:].reshape(count, 3, 32, 32).transpose(0, 2, 3, 1)
    return _split(images[:-1].reshape(-1, 32, 32, 3), labels[:-1].ravel(), images[-1], labels[-1])


def _split(
    images: np.ndarray, labels: np.ndarray, test_images: np.ndarray, test_labels: np.ndarray
) -> Splits:
    """Hold out the last training images for validation, since CIFAR-10 has no such set of its own."""
    train, val = slice(None, -VALIDATION), slice(-VALIDATION, None)
    labels, test_labels = labels.astype(np.int64), test_labels.astype(np.int64)
    return Splits(images[train], labels[train], images[val], labels[val], test_images, test_labels)
