import os

import pytest

from autograder.cifar10 import download as module
from autograder.cifar10 import official
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.copies import is_complete
from autograder.cifar10.download import download
from autograder.errors import GraderError

BROKEN = ["missing", "hangs-up", "cut", "altered"]


def test_mirrors_are_tried_in_turn_until_one_delivers(mirrors, datasets, capsys):
    asked = mirrors(*BROKEN, "moved", "missing")
    download(datasets)
    assert asked == [*BROKEN, "moved", "good"]
    assert is_complete(datasets)
    assert set(os.listdir(datasets)) == {SAMPLE, official.BINARY_FOLDER}
    assert "100%" in capsys.readouterr().out


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_download_leaves_nothing_and_says_what_to_do(mirrors, datasets, kind):
    mirrors(kind)
    with pytest.raises(GraderError, match="--from PATH"):
        download(datasets)
    assert os.listdir(datasets) == [SAMPLE]


def test_an_interrupted_download_leaves_nothing(mirrors, datasets, monkeypatch):
    def interrupt_at_progress(text, **options):
        if "%" in text:
            raise KeyboardInterrupt

    mirrors("good")
    monkeypatch.setattr(module, "print", interrupt_at_progress, raising=False)
    with pytest.raises(KeyboardInterrupt):
        download(datasets)
    assert os.listdir(datasets) == [SAMPLE]
