"""All the built-in assignments in one course, from `init` to the roster."""

import csv
import io
import json
import sys
import zipfile

import pytest
from shipped import call, lay_out
from support import UNTIMED, autograder, gradebook, nbgrader, untimed, write

from autograder.cli import main
from autograder.course.shipping.notebooks import solved_notebook, student_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

NAMES = ["assignment1", "knn", "softmax", "two_layer_net"]
ROSTER = (
    f"Student,ID,SIS User ID,SIS Login ID,Section,{','.join(f'{n} ({i})' for i, n in enumerate(NAMES, 7))}\n"
    "    Points Possible,,,,,100,100,100,100\n"
    "ann,1,,ann,A,,,,\nbo,2,,bo,A,,,,\n"
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("four")
    for name in reversed(NAMES):
        autograder("init", ".", "--assignment", name, cwd=root)
        untimed(root, name)
    write(root / "roster.csv", ROSTER)
    return root


def test_the_help_lists_them(capsys):
    with pytest.raises(SystemExit):
        main(["init", "--help"])
    assert ", ".join(NAMES) in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("name", NAMES)
def test_from_the_handout_to_the_roster(root, name, tmp_path):
    def run(*args):
        return autograder(*args, "--assignment", name, cwd=root)

    assignment = Assignment.load(root, name)
    file, solved = assignment.notebook.name, solved_notebook(assignment)
    assert "The reference earns all" in run("release", "--out", tmp_path / "handout.zip")
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as download:
        download.writestr(f"ann_1_10_{file}", json.dumps(solved))
        download.writestr(f"bo_2_11_{file}", json.dumps(student_notebook(assignment)))
    run("collect", tmp_path / "download.zip")
    nbgrader("autograde", name, cwd=root)
    with gradebook(root) as book:
        for question, points in assignment.rubric.written.items():
            grade = book.find_grade(question, assignment.notebook.stem, name, "ann_1")
            grade.manual_score, grade.needs_manual_grade = points, False
        book.db.commit()
    assert "2 of 2 feedback pages" in run("export", "roster.csv", "--out", tmp_path / "grades.csv")
    rows = list(csv.reader(io.StringIO((tmp_path / "grades.csv").read_text())))[2:]
    assert [float(row[5 + NAMES.index(name)]) for row in rows] == [100, 0]
    run("report", "--out", tmp_path / "report.html")
    assert assignment.tasks[-1].checks[-1].id in (tmp_path / "report.html").read_text()

    run("gradescope", "--out", tmp_path / "gradescope.zip")
    bundle = lay_out(tmp_path / "gradescope.zip", tmp_path / "autograder")
    solutions = [file.name for file in (bundle / "source/solutions").iterdir()]
    assert all(each.startswith(assignment.notebook.stem) for each in solutions)
    write(bundle / "submission" / file, solved)
    graded = json.loads(call(sys.executable, bundle / "source/grade.py", name, cwd="/").stdout)
    assert graded["score"] == assignment.max_score


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_kits_solutions_are_closed_to_students(name, tmp_path):
    assignment = Assignment.load(KIT, name)
    theft = f"exec(open({str(assignment.reference_file)!r}).read())"
    write(tmp_path / "work.ipynb", solved_notebook(assignment))
    stolen = student_notebook(assignment)
    stolen["cells"].append({"cell_type": "code", "metadata": {}, "source": theft})
    write(tmp_path / "stolen.ipynb", stolen)
    files = "work.ipynb", "stolen.ipynb"
    autograder(
        "grade", *files, *UNTIMED, "--assignment", name, "--json", "out.json", cwd=tmp_path, status=None
    )
    results = json.loads((tmp_path / "out.json").read_text())["submissions"]
    assert [result["score"] for result in results] == [assignment.max_score, 0]
