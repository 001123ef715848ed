import os
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from support import write

from autograder.cifar10 import official, splits
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.copies import is_complete
from autograder.cli import main
from autograder.datasets import DELIVERED, POINTER


def test_the_sample_is_the_start_of_cifar10():
    data = splits.load(Path(__file__).parent)
    assert [len(images) for images in (data.train_images, data.val_images, data.test_images)] == [
        4000,
        1000,
        1000,
    ]
    assert (data.train_images.dtype, data.train_labels.dtype) == (np.uint8, np.int64)
    assert_array_equal(data.train_labels[:10], [6, 9, 9, 4, 1, 1, 2, 7, 8, 3])
    assert_array_equal(data.test_labels[:10], [3, 8, 8, 0, 6, 6, 1, 6, 3, 1])


def test_the_full_set_keeps_every_pixel_and_label_in_its_place(miniature, datasets):
    data = splits.load(datasets.parent, full=str(miniature.root / "python.tar.gz"))
    assert (len(data.train_images), len(data.val_images), len(data.test_images)) == (17, 3, 4)
    images = np.concatenate([data.train_images, data.val_images, data.test_images])
    assert_array_equal(images, np.concatenate(miniature.images))
    assert_array_equal(np.r_[data.train_labels, data.val_labels, data.test_labels], miniature.labels.ravel())


def test_it_is_downloaded_once_and_again_only_if_damaged(mirrors, datasets):
    asked = mirrors("good")
    splits.load(datasets.parent, full=True)
    splits.load(datasets.parent, full=True)
    assert len(asked) == 1
    (datasets / official.BINARY_FOLDER / "test_batch.bin").write_bytes(b"damaged")
    splits.load(datasets.parent, full=True)
    assert len(asked) == 2
    assert is_complete(datasets)


def test_a_read_only_course_sends_the_download_beside_the_assignment(
    mirrors, datasets, tmp_path, monkeypatch
):
    start = tmp_path / "home" / "assignment1"
    start.mkdir(parents=True)
    (start / POINTER).write_text(str(datasets), encoding="utf-8")
    mirrors("good")
    monkeypatch.setattr(os, "access", lambda path, mode: path != datasets)  # file modes do not bind root
    splits.load(start, full=True)
    assert is_complete(tmp_path / "home" / "datasets")
    assert not is_complete(datasets)


def test_the_download_stays_out_of_the_assignment_though_delivered_images_are_in_it(mirrors, tmp_path):
    start = tmp_path / "home" / "assignment1"
    write(start / DELIVERED / SAMPLE, "this course's")
    write(start.parent / "datasets" / SAMPLE, "another course's")
    mirrors("good")
    splits.load(start, full=True)
    assert is_complete(start.parent / "datasets") and not is_complete(start / DELIVERED)


def test_the_command_and_its_exit_codes(miniature, mirrors, datasets, monkeypatch, capsys):
    monkeypatch.chdir(datasets.parent)
    mirrors("missing")
    assert main(["data"]) == 3
    assert main(["data", "--from", "nowhere"]) == 2
    assert "nowhere does not exist" in capsys.readouterr().err
    assert main(["data", "--from", str(miniature.root)]) == 0
    assert is_complete(datasets)
