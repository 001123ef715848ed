from pathlib import Path

import pytest
from support import snapshot, write

from autograder.cifar10.batch import SAMPLE
from autograder.datasets import DELIVERED, POINTER, find_dataset
from autograder.errors import UsageError


@pytest.fixture
def datasets(tmp_path):
    write(tmp_path / "course/datasets" / SAMPLE, "images")
    return tmp_path / "course/datasets"


def test_the_nearest_folder_with_the_sample_wins(datasets):
    start = datasets.parent / "source" / "assignment1"
    (start / "datasets").mkdir(parents=True)
    assert find_dataset(start, SAMPLE).parent == datasets


def test_a_fetched_assignment_follows_its_pointer(datasets, tmp_path):
    start = tmp_path / "home" / "assignment1"
    start.mkdir(parents=True)
    (start / POINTER).write_text(f"{datasets}\n", encoding="utf-8")
    assert find_dataset(start, SAMPLE).parent == datasets


def test_a_stale_pointer_gives_way_to_the_kit(tmp_path):
    (tmp_path / POINTER).write_text(str(tmp_path / "gone"), encoding="utf-8")
    assert find_dataset(tmp_path, SAMPLE).parent == Path(__file__).resolve().parents[1] / "datasets"


def test_a_handout_without_its_data_says_where_to_put_it(tmp_path, monkeypatch):
    start = tmp_path / "assignment1"
    monkeypatch.setattr("autograder.datasets.__file__", str(start / "autograder" / "datasets.py"))
    with pytest.raises(UsageError, match="Unzip the whole handout") as error:
        find_dataset(start, SAMPLE)
    assert str(tmp_path / "datasets") in str(error.value)


def deliver(start):
    write(start / DELIVERED / SAMPLE, "images")
    write(start / DELIVERED / "README.md", "credit")


def test_delivered_data_moves_out_of_what_is_handed_in_each_time_it_comes(tmp_path):
    for _ in range(2):
        deliver(tmp_path / "assignment1")
        assert find_dataset(tmp_path / "assignment1", SAMPLE).parent == tmp_path / "datasets"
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
    assert find_dataset(tmp_path / "assignment1", SAMPLE).parent == tmp_path / found
    assert (tmp_path / found / SAMPLE).read_text() == "images"
    assert (tmp_path / own).read_text() == "mine"


def test_a_delivered_folder_moves_whole_and_is_never_mixed_with_another(tmp_path):
    start = tmp_path / "assignment1"
    for _ in range(2):
        write(start / DELIVERED / "texts/a.txt", "one")
        assert find_dataset(start, "texts") == tmp_path / "datasets/texts"
        assert snapshot(tmp_path) == {"datasets/texts/a.txt": b"one"}
    write(start / DELIVERED / "texts/a.txt", "corrected")
    write(start / DELIVERED / "texts/b.txt", "two")
    assert snapshot(find_dataset(start, "texts")) == {"a.txt": b"corrected", "b.txt": b"two"}
