"""Finding the `datasets` folder from wherever a notebook happens to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.cifar10.batch import SAMPLE
from autograder.errors import UsageError

# Names the course's `datasets`, for students who get only the assignment's folder from nbgrader's exchange.
POINTER = "datasets.txt"
# Any other exchange, such as ngshare, brings the data in this folder inside the assignment's.
DELIVERED = "delivered-datasets"


def find_datasets(start: Path) -> Path:
    """The nearest folder that holds the CIFAR-10 sample, as seen from the folder `start`.

    Data that an exchange delivered inside `start` is first moved beside it, so as not to be handed in.
    """
    start = start.resolve()
    with suppress(OSError):  # there is none, or it must be used where it is
        _move_out(start / DELIVERED, start.parent / "datasets")
    for folder in _candidates(start):
        try:
            if (folder / SAMPLE).is_file():
                return folder
        except PermissionError:  # on a shared server, a folder on the way up may be somebody else's
            continue
    raise UsageError(
        f"cannot find the images ({SAMPLE}). Unzip the whole handout, or copy its `datasets` folder "
        f"to {start.parent / 'datasets'}, so that it lies beside `{start.name}`. "
        f"If you fetched it, run `nbgrader fetch_assignment {start.name} --replace` in {start.parent}."
    )


def _move_out(delivered: Path, datasets: Path) -> None:
    """Move the delivered files into `datasets`, but for any whose name a different file has there."""
    for file in list(delivered.iterdir()):
        datasets.mkdir(exist_ok=True)
        target = datasets / file.name
        if not target.exists() or target.read_bytes() == file.read_bytes():
            file.replace(target)
    delivered.rmdir()


def _candidates(start: Path) -> Iterator[Path]:
    yield start / DELIVERED
    for folder in start, *start.parents:
        yield folder / "datasets"
    if (start / POINTER).is_file():
        yield start / (start / POINTER).read_text(encoding="utf-8").strip()
    package = Path(__file__).resolve().parents[1]
    yield package / "kit" / "datasets"
    yield package.parent / "datasets"
