"""Finding the `datasets` folder from wherever a notebook happens to be."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from autograder.cifar10.batch import SAMPLE
from autograder.errors import UsageError

# Names the course's `datasets`, for students who get only the assignment's folder from nbgrader's exchange.
POINTER = "datasets.txt"


def find_datasets(start: Path) -> Path:
    """The nearest folder that holds the CIFAR-10 sample, as seen from the folder `start`."""
    start = start.resolve()
    for folder in _candidates(start):
        try:
            if (folder / SAMPLE).is_file():
                return folder
        except PermissionError:  # on a shared server, a folder on the way up may be somebody else's
            continue
    raise UsageError(
        f"cannot find the images ({SAMPLE}). Unzip the whole handout, or copy its `datasets` folder "
        f"to {start.parent / 'datasets'}, so that it lies beside `{start.name}`."
    )


def _candidates(start: Path) -> Iterator[Path]:
    for folder in start, *start.parents:
        yield folder / "datasets"
    if (start / POINTER).is_file():
        yield start / (start / POINTER).read_text(encoding="utf-8").strip()
    package = Path(__file__).resolve().parents[1]
    yield package / "kit" / "datasets"
    yield package.parent / "datasets"
