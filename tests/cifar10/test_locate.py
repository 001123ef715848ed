from pathlib import Path

import pytest
from support import snapshot, write

from autograder.cifar10 import locate
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.locate import DELIVERED, POINTER, find_datasets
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


def deliver(start):
    write(start / DELIVERED / SAMPLE, "images")
    write(start / DELIVERED / "README.md", "credit")


def test_delivered_data_moves_out_of_what_is_handed_in_each_time_it_comes(tmp_path):
    for _ in range(2):
        deliver(tmp_path / "assignment1")
        assert find_datasets(tmp_path / "assignment1") == tmp_path / "datasets"
        assert snapshot(tmp_path) == {f"datasets/{SAMPLE}": b"images", "datasets/README.md": b"credit"}


@pytest.mark.parametrize(
    ("own", "found"),
    [
        ("datasets/README.md", "datasets"),
        (f"datasets/{SAMPLE}", f"assignment1/{DELIVERED}"),
        ("datasets", f"assignment1/{DELIVERED}"),
    ],
)
def test_delivered_data_replaces_no_file_of_the_students(tmp_path, own, found):
    deliver(tmp_path / "assignment1")
    write(tmp_path / own, "mine")
    assert find_datasets(tmp_path / "assignment1") == tmp_path / found
    assert (tmp_path / found / SAMPLE).read_text() == "images"
    assert (tmp_path / own).read_text() == "mine"
