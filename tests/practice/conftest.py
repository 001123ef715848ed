from contextlib import closing

import pytest
from support import builtin, copy_course, untimed, write

from autograder.course.shipping.handout import handout_files
from autograder.grading.grader import Grader


@pytest.fixture(scope="session")
def untimed_handout(tmp_path_factory):
    """A handout that asks for no speed-up, so that no test here depends on a clock."""
    root = tmp_path_factory.mktemp("handout")
    for name, content in handout_files(builtin()).items():
        write(root / name, content)
    untimed(root)
    return root


@pytest.fixture
def folder(untimed_handout, tmp_path, monkeypatch):
    """A student's own assignment folder, as the working one."""
    folder = copy_course(untimed_handout, tmp_path / "handout") / "assignment1"
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def grader():
    with closing(Grader(builtin(), search=False)) as grader:
        yield grader
