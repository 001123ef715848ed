import pytest
from ordinary.homework import Homework, small


@pytest.fixture(scope="session")
def small_course(tmp_path_factory):
    return Homework.make(tmp_path_factory.mktemp("small"), {"p1": small()})


@pytest.fixture
def homework(small_course, tmp_path):
    return small_course.copy(tmp_path / "course")
