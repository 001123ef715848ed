import os
import tarfile
from pathlib import Path

import pytest

from autograder.cifar10.batch import SAMPLE
from autograder.grading.loading.kit import KIT


@pytest.fixture
def old(tmp_path):
    """The course, with every file's time moved to now, as by a copy or a checkout."""
    with tarfile.open(Path(__file__).with_name("course-0.1.0.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    for file in sorted(tmp_path.rglob("*")):
        os.utime(file)
    (tmp_path / "course/datasets" / SAMPLE).symlink_to(KIT / "datasets" / SAMPLE)
    return tmp_path / "course"
