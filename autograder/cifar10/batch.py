"""The real images that checks draw on."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from autograder.grading.loading.data import Data

SAMPLE = "cifar10_sample.npz"
SIZE = 500


class Images:
    """The first 500 images of the sample, which is read on first use. They unpack as `X, y = images`."""

    def __init__(self, data: Data) -> None:
        self._data = data

    @property
    def X(self) -> np.ndarray:
        """(500, 3073): the pixels less their mean, then a column of ones."""
        return self._batch[0]

    @property
    def y(self) -> np.ndarray:
        """(500,): the labels."""
        return self._batch[1]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._batch)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._batch[index]

    @cached_property
    def _batch(self) -> tuple[np.ndarray, np.ndarray]:
        return first_batch(self._data.dataset(SAMPLE))


def first_batch(sample: Path) -> tuple[np.ndarray, np.ndarray]:
    """`Images.X` and `Images.y`, from the sample's file."""
    with zipfile.ZipFile(sample) as archive:
        pixels, labels = (_first_rows(archive, name) for name in ("train_images", "train_labels"))
    X = np.ones((SIZE, pixels.shape[1] + 1))
    np.subtract(pixels, pixels.mean(axis=0), out=X[:, :-1])
    return X, labels.ravel().astype(np.int64)


def _first_rows(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """The first SIZE rows of an array in an .npz file, in a tenth of `np.load`'s time for them all."""
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        return np.frombuffer(file.read(SIZE * math.prod(shape[1:]) * dtype.itemsize), dtype).reshape(SIZE, -1)
