"""No command writes over one of its inputs or a submission."""

import os
import zipfile

import pytest
from lms.examples import CANVAS
from support import autograder, nbgrader, notebook, snapshot, submit, write

pytestmark = pytest.mark.slow


@pytest.fixture
def furnished(course):
    for name in "a.ipynb", "b.ipynb", "c.ipynb.json", "renamed", "d.py":
        write(course / name, notebook())
    write(course / "folder/data.csv", "1,2")
    write(course / "roster.csv", CANVAS)
    write(course / "mine.toml", "")
    submit(course, "ada", notebook())
    submit(course, "ada", "1,2", "table.csv")
    for name in "download.zip", "grades-feedback.zip":
        with zipfile.ZipFile(course / name, "w") as archive:
            archive.writestr("ada_1_2_svm.ipynb", "{}")
    (course / "link.json").symlink_to("b.ipynb")
    os.link(course / "roster.csv", course / "same.csv")
    return course


REFUSED = """
grade --json a.ipynb b.ipynb
grade --junit d.py b.ipynb
grade --json c.ipynb.json b.ipynb
grade --json renamed b.ipynb
grade --json link.json a.ipynb
grade --json folder/data.csv folder
grade --json mine.toml --rubric mine.toml a.ipynb
grade --json out --junit out a.ipynb
grade --json gradebook.db a.ipynb
grade --json assignment1/rubric.toml a.ipynb
export roster.csv --no-feedback --out roster.csv
export roster.csv --no-feedback --out same.csv
export roster.csv --no-feedback --out download.zip
export roster.csv --no-feedback --out submitted/ada/assignment1/table.csv
export roster.csv --out grades.csv
report --out a.ipynb
report --out roster.csv
report --out nbgrader_config.py
report --out solutions/svm.md
release --out download.zip
release --out source/assignment1/handout.zip
gradescope --out download.zip
gradescope --out assignment1/bundle.zip
"""


def test_every_output_of_every_command_is_checked(furnished):
    before = snapshot(furnished)
    for command in REFUSED.strip().splitlines():
        printed = autograder(*command.split(), cwd=furnished, status=2)
        assert "was not written, since it" in printed or "both name" in printed, command
    assert "was not written" in nbgrader("export", "--to", "a.ipynb", cwd=furnished, status=1)
    assert snapshot(furnished) == before


def test_an_earlier_output_is_replaced_even_inside_the_graded_folder(tmp_path):
    write(tmp_path / "svm.ipynb", notebook(solved=False))
    for _ in range(2):
        autograder("grade", ".", "--json", "results.json", "--junit", "out/results.xml", cwd=tmp_path)
    assert '"score": 0' in (tmp_path / "results.json").read_text()
