from dataclasses import replace

import numpy as np
import pytest
from support import builtin, write

from autograder.authoring import Images, Task
from autograder.cifar10.batch import SAMPLE
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.checks import shared_arrays
from autograder.grading.loading.data import Data
from autograder.grading.loading.kit import KIT
from autograder.grading.mistakes.catalogue import Catalogue


def key_of(task, data):
    return replace(Catalogue(builtin()).key(task, 0), data=data)


@pytest.fixture
def data(tmp_path):
    write(tmp_path / "work/tables/grades.csv", "1,2")
    write(tmp_path / "datasets/words.txt", "a b")
    return Data(tmp_path / "work", (tmp_path / "datasets", KIT / "datasets"))


def test_what_is_asked_for_is_found_and_recorded(data):
    assert data.file("./tables/grades.csv").read_text() == "1,2"
    assert data.dataset("words.txt").read_text() == "a b"
    assert data.dataset(SAMPLE) == KIT / "datasets" / SAMPLE
    assert (data.files_read, data.datasets_read) == ({"tables/grades.csv"}, {"words.txt", SAMPLE})


@pytest.mark.parametrize("ask", [Data.file, Data.dataset])
@pytest.mark.parametrize(
    ("name", "said"),
    [("gone.csv", "gone.csv"), ("../datasets/words.txt", "inside"), (__file__, "inside"), ("", "inside")],
)
def test_a_bad_name_is_refused(data, ask, name, said):
    with pytest.raises(UsageError, match=said):
        ask(data, name)


def test_a_source_is_loaded_once_and_given_to_the_problems(data):
    def words(data):
        return data.dataset("words.txt").read_text().split()

    task = Task("f", [], {"all": lambda rng, words: (words,)}, source=words)
    (given,) = key_of(task, data).problem("all")
    assert given == ["a", "b"]
    assert given is data.load(words)


def test_the_images_are_read_only_by_a_problem_that_uses_them(data):
    problems = {"plain": lambda rng, images: (1,), "real": lambda rng, images: (images.X, images.y)}
    task = Task("f", [], problems)
    key = key_of(task, data)
    key.problem("plain")
    assert shared_arrays([task], data) == ()
    assert not data.datasets_read
    X, y = data.load(Images)
    assert key.problem("real")[0] is X
    assert (X.shape, y.dtype, data.datasets_read) == ((500, 3073), np.int64, {SAMPLE})


def test_the_timed_images_are_shared_with_the_server(data):
    X, y = shared_arrays(Assignment.load(KIT, "assignment1").tasks * 2, data)
    assert X is data.load(Images).X
    assert y is data.load(Images).y
