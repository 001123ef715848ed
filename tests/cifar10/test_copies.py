import os
import pickle

import pytest

from autograder.cifar10 import official
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.copies import install_copy, is_complete
from autograder.errors import UsageError


@pytest.mark.parametrize(
    "name", [official.BINARY_FOLDER, official.PYTHON_FOLDER, "binary.tar.gz", "python.tar.gz", "."]
)
def test_every_form_of_copy_is_accepted(miniature, datasets, name):
    assert not is_complete(datasets)
    install_copy(miniature.root / name, datasets)
    assert is_complete(datasets)


@pytest.mark.parametrize(
    "name", [f"{official.BINARY_FOLDER}/test_batch.bin", f"{official.PYTHON_FOLDER}/test_batch"]
)
def test_one_changed_pixel_is_refused_and_nothing_is_kept(miniature, datasets, name):
    file = miniature.root / name
    content = bytearray(file.read_bytes())
    content[5000] ^= 1
    file.write_bytes(content)
    with pytest.raises(UsageError, match=r"test_batch.* is damaged"):
        install_copy(file.parent, datasets)
    assert os.listdir(datasets) == [SAMPLE]


def test_a_missing_batch_is_named(miniature, datasets):
    (miniature.root / official.BINARY_FOLDER / "data_batch_3.bin").unlink()
    with pytest.raises(UsageError, match=r"lacks data_batch_3\."):
        install_copy(miniature.root / official.BINARY_FOLDER, datasets)


@pytest.mark.parametrize("length", [0, 10, 30_000])
def test_a_cut_archive_is_refused(miniature, datasets, tmp_path, length):
    (tmp_path / "cut.tar.gz").write_bytes(miniature.archive[:length])
    with pytest.raises(UsageError, match="not a whole tar archive"):
        install_copy(tmp_path / "cut.tar.gz", datasets)
    assert os.listdir(datasets) == [SAMPLE]


def test_a_pickle_is_never_run(miniature, datasets, tmp_path):
    marker = tmp_path / "ran"

    class MakesMarker:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    content = pickle.dumps(MakesMarker())
    (miniature.root / official.PYTHON_FOLDER / "data_batch_1").write_bytes(content)
    with pytest.raises(UsageError, match="data_batch_1"):
        install_copy(miniature.root / official.PYTHON_FOLDER, datasets)
    assert not marker.exists()
    pickle.loads(content)  # the control: unpickling would have shown
    assert marker.exists()
