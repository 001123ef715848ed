"""Finds a dataset from wherever a student's notebook happens to be."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.errors import UsageError

# Names the course's `datasets`, for students who get only the assignment's folder from nbgrader's exchange.
POINTER = "datasets.txt"
# Any other exchange, such as ngshare, brings the data in this folder inside the assignment's.
DELIVERED = "delivered-datasets"


def find_dataset(start: Path, name: str) -> Path:
    """The file or folder `name` in the nearest `datasets` that has it, as seen from the folder `start`.

    Data that an exchange delivered inside `start` is first moved beside it, so as not to be handed in.
    """
    start = start.resolve()
    with suppress(OSError):  # there is none, or it must be used where it is
        _move_out(start / DELIVERED, start.parent / "datasets")
    for folder in _candidates(start):
        try:
            if (folder / name).exists():
                return folder / name
        except PermissionError:  # on a shared server, a folder on the way up may be somebody else's
            continue
    raise UsageError(
        f"cannot find the dataset {name}. Unzip the whole handout, or copy its `datasets` folder "
        f"to {start.parent / 'datasets'}, so that it lies beside `{start.name}`. "
        f"If you fetched it, run `nbgrader fetch_assignment {start.name} --replace` in {start.parent}."
    )


def _move_out(delivered: Path, datasets: Path) -> None:
    """Move each delivered file or folder into `datasets`, unless a different one has its name there."""
    for entry in list(delivered.iterdir()):
        datasets.mkdir(exist_ok=True)
        target = datasets / entry.name
        if not target.exists():
            entry.replace(target)
        elif _contents(target) == _contents(entry):
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
    delivered.rmdir()


def _contents(path: Path) -> object:
    """A file's bytes, or a folder's contents by name."""
    return {entry.name: _contents(entry) for entry in path.iterdir()} if path.is_dir() else path.read_bytes()


def _candidates(start: Path) -> Iterator[Path]:
    """The folders in which to look for a dataset, the nearest first."""
    yield start / DELIVERED
    for folder in start, *start.parents:
        yield folder / "datasets"
    if (start / POINTER).is_file():
        yield start / (start / POINTER).read_text(encoding="utf-8").strip()
    package = Path(__file__).resolve().parent
    yield package / "kit" / "datasets"
    yield package.parent / "datasets"
