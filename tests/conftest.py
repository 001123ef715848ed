import os
from functools import partial

import matplotlib.pyplot as plt
import pytest
from course.term import Term
from support import BIN, builtin, copy_course, gradebook, run, untimed


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow end-to-end tests")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: pass --slow")


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """No test reads or writes the Jupyter settings, or nbgrader's cache, of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR":
            patch.setenv(name, str(home / name.lower()))
        patch.setenv("HOME", str(home))
        patch.setenv("PATH", str(BIN), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def assignment():
    return builtin()


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """A course from `autograder init` that asks for no speed-up. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("new")
    inactive = {"PATH": os.defpath}  # no environment is active
    init = partial(run, "autograder", "init", "course", cwd=folder, env=inactive)
    init()
    untimed(folder / "course")
    init()
    return folder / "course"


@pytest.fixture
def course(new_course, tmp_path):
    return copy_course(new_course, tmp_path / "course")


@pytest.fixture(scope="session")
def empty_gradebook(tmp_path_factory):
    """Making one takes nbgrader seconds."""
    folder = tmp_path_factory.mktemp("gradebook")
    gradebook(folder).close()
    return folder / "gradebook.db"


@pytest.fixture
def term(tmp_path, empty_gradebook):
    return Term(tmp_path / "course", empty_gradebook)


@pytest.fixture
def drawn(monkeypatch):
    """The figures that a test's code shows."""
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gcf()))
    yield shown
    plt.close("all")
