import shutil

import pytest
from shipped import unzip
from support import run, untimed

from autograder.grading.loading.kit import KIT


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """The kit's own course, but asking for no speed-up."""
    root = tmp_path_factory.mktemp("checkout")
    for name in "assignment1", "solutions", "datasets":
        shutil.copytree(KIT / name, root / name)
    return untimed(root)


@pytest.fixture(scope="session")
def handout_zip(checkout, tmp_path_factory):
    out = tmp_path_factory.mktemp("release") / "handout.zip"
    run("autograder", "release", "--out", out, cwd=checkout)
    return out


@pytest.fixture
def handout(handout_zip, tmp_path):
    return unzip(handout_zip, tmp_path / "my handout")


@pytest.fixture(scope="session")
def bundle_zip(checkout, tmp_path_factory):
    out = tmp_path_factory.mktemp("gradescope") / "bundle.zip"
    run("autograder", "gradescope", "--out", out, cwd=checkout)
    return out
