"""The real images that checks draw on."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

SAMPLE = "cifar10_sample.npz"
SIZE = 500


class Images(NamedTuple):
    """X (500, 3073): pixels less their mean, then a column of ones. y (500,): the labels."""

    X: np.ndarray
    y: np.ndarray


def first_batch(datasets: Path) -> Images:
    with zipfile.ZipFile(datasets / SAMPLE) as archive:
        pixels, labels = (_first_rows(archive, name) for name in ("train_images", "train_labels"))
    X = np.ones((SIZE, pixels.shape[1] + 1))
    np.subtract(pixels, pixels.mean(axis=0), out=X[:, :-1])
    return Images(X, labels.ravel().astype(np.int64))


def _first_rows(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Unpacking only these rows takes a tenth of the time that `np.load` needs for them all."""
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        return np.frombuffer(file.read(SIZE * math.prod(shape[1:]) * dtype.itemsize), dtype).reshape(SIZE, -1)
