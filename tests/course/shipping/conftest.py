import pytest
from shipped import unzip
from support import run

from autograder.grading.loading.kit import KIT


@pytest.fixture(scope="session")
def handout_zip(tmp_path_factory):
    out = tmp_path_factory.mktemp("release") / "handout.zip"
    run("autograder", "release", "--out", out, cwd=KIT)
    return out


@pytest.fixture
def handout(handout_zip, tmp_path):
    return unzip(handout_zip, tmp_path / "my handout")


@pytest.fixture(scope="session")
def bundle_zip(tmp_path_factory):
    out = tmp_path_factory.mktemp("gradescope") / "bundle.zip"
    run("autograder", "gradescope", "--out", out, cwd=KIT)
    return out
