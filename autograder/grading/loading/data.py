"""The files that checks read: those in the assignment's folder, and datasets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar

from autograder.datasets import find_dataset
from autograder.errors import UsageError

Value = TypeVar("Value")


class Data:
    """Finds an assignment's files and datasets by name, and records which ones were asked for.

    For a grade, `dataset_folders` are the only places where a dataset may be, in order. A student's copy
    has none, and looks for the nearest `datasets` folder.
    """

    def __init__(self, folder: Path, dataset_folders: Sequence[Path] = ()) -> None:
        self._folder, self._dataset_folders = folder, dataset_folders
        self._loaded: dict[Callable[[Data], Any], Any] = {}
        self.files_read: set[str] = set()
        self.datasets_read: set[str] = set()

    def file(self, name: str) -> Path:
        """The path of a file in the assignment's folder."""
        name = _inside(name, "the assignment's folder")
        if not (self._folder / name).is_file():
            raise UsageError(f"the checks read {name}, but {self._folder} has no such file")
        self.files_read.add(name)
        return self._folder / name

    def dataset(self, name: str) -> Path:
        """The path of a file or folder in `datasets/`."""
        name = _inside(name, "datasets/")
        self.datasets_read.add(name)  # even if it is missing, so that nothing is shipped without it
        return self._find(name) if self._dataset_folders else find_dataset(self._folder, name)

    def load(self, source: Callable[[Data], Value]) -> Value:
        """What `source(data)` returns. It is called once, and every later caller gets the same object."""
        if source not in self._loaded:
            self._loaded[source] = source(self)
        return self._loaded[source]

    def _find(self, name: str) -> Path:
        for folder in self._dataset_folders:
            if (folder / name).exists():
                return folder / name
        raise UsageError(f"there is no dataset {name} in {self._dataset_folders[0]}")


def _inside(name: str, where: str) -> str:
    """Normalise a relative path. One that leads out of its folder is refused, since it could not travel."""
    path = PurePath(name)
    if path.anchor or ".." in path.parts or not path.parts:
        raise UsageError(f"{str(name)!r} must be a path inside {where}, such as 'grades.csv'")
    return path.as_posix()
