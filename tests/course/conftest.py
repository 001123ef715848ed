import pytest
from course.term import Term
from support import gradebook


@pytest.fixture(scope="session")
def empty_gradebook(tmp_path_factory):
    """Making one takes nbgrader seconds."""
    folder = tmp_path_factory.mktemp("gradebook")
    gradebook(folder).close()
    return folder / "gradebook.db"


@pytest.fixture
def term(tmp_path, empty_gradebook):
    return Term(tmp_path / "course", empty_gradebook)
