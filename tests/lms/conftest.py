from pathlib import Path

import pytest
from lms.examples import bare_course, grade, zipped

from autograder.cli import main


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # For a new gradebook nbgrader would start `alembic`, which takes seconds.
    monkeypatch.setattr("nbgrader.api.get_alembic_version", lambda: "0")
    return bare_course()


@pytest.fixture
def collect(capsys):
    """Runs `autograder collect` on a zip of these members, and returns what it printed."""

    def run(members, *options, code=0):
        Path("download.zip").write_bytes(members if isinstance(members, bytes) else zipped(members))
        assert main(["collect", "download.zip", *options]) == code
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def graded(bare, collect):
    """Collects a download, or uploads that begin so, and gives everyone 8 of 10."""

    def run(*owners, data=None, work=""):
        said = collect(data or {f"{owner}_work.ipynb": work for owner in owners})
        for student in bare.students():
            grade(bare, student)
        return said

    return run


@pytest.fixture
def export(capsys):
    """Runs `autograder export` on a roster, and returns the filled one and what was printed."""

    def run(roster, *options, feedback=False):
        Path("roster.csv").write_bytes(roster.encode())
        options += () if feedback else ("--no-feedback",)
        assert main(["export", "roster.csv", "--out", "grades.csv", *options]) == 0
        return Path("grades.csv").read_bytes().decode(), capsys.readouterr().out

    return run
