from pathlib import Path

import pytest

from autograder.cifar10 import locate
from autograder.cifar10.locate import POINTER, find_datasets
from autograder.errors import UsageError


def test_the_nearest_folder_with_the_sample_wins(datasets):
    start = datasets.parent / "source" / "assignment1"
    (start / "datasets").mkdir(parents=True)
    assert find_datasets(start) == datasets


def test_a_fetched_assignment_follows_its_pointer(datasets, tmp_path):
    start = tmp_path / "home" / "assignment1"
    start.mkdir(parents=True)
    (start / POINTER).write_text(f"{datasets}\n", encoding="utf-8")
    assert find_datasets(start) == datasets


def test_a_stale_pointer_gives_way_to_the_kit(tmp_path):
    (tmp_path / POINTER).write_text(str(tmp_path / "gone"), encoding="utf-8")
    assert find_datasets(tmp_path) == Path(__file__).resolve().parents[2] / "datasets"


def test_a_handout_without_its_data_says_where_to_put_it(tmp_path, monkeypatch):
    start = tmp_path / "assignment1"
    monkeypatch.setattr(locate, "__file__", str(start / "autograder" / "cifar10" / "locate.py"))
    with pytest.raises(UsageError, match="Unzip the whole handout") as error:
        find_datasets(start)
    assert str(tmp_path / "datasets") in str(error.value)
