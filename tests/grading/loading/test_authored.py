"""An author's helper modules and data work wherever the author's code runs."""

import os
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import tiny
from support import autograder, edit, write

from autograder.course.shipping.gradescope import bundle_files
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.authored import running_as, working_in
from autograder.grading.speed.confined_reference import ConfinedReference
from autograder.intake.files import Upload
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import can_confine, open_runner
from autograder.runner.session import Session


def make(root, solution, files, name="one", handout=()):
    tiny.write_assignment(root, {"double": 1}, {}, name=name)
    (root / name / "work.ipynb").rename(root / name / f"{name}.ipynb")
    (root / "solutions/work.py").unlink()
    edit(root / name / "rubric.toml", "[points]", f"handout = {['slack.txt', *handout]}\n[points]")
    for path, text in {f"solutions/{name}.py": solution, **files}.items():
        write(root / path, text)
    return Assignment.load(root, name)


def score(assignment, source):
    with closing(Grader(assignment, unconfined=not can_confine())) as grader:
        result, _ = grader.grade(Upload("work.py", {"work.py": source.encode()}))
    assert result.status == "graded", result.error
    return result.score


AT_TOP = "import utils\n\ndef double(x):\n    return utils.FACTOR * x\n"
INSIDE = "def double(x):\n    from utils import FACTOR\n    return FACTOR * x\n"


@pytest.mark.parametrize("solution", [AT_TOP, INSIDE])
def test_two_assignments_keep_their_own_utils(tmp_path, solution):
    both = [
        make(tmp_path, solution, {f"{name}/utils.py": f"FACTOR = {factor}"}, name, ["utils.py"])
        for name, factor in {"one": 2, "two": 3}.items()
    ]
    references = [each.reference["double"] for each in both]
    assert [double(10) for double in references] == [20, 30]
    assert "utils" not in sys.modules
    assert [score(each, "def double(x): return 2 * x") for each in both] == [1, 0]
    assert [score(each, solution) for each in both] == [1, 1]


def test_an_edit_of_the_same_size_and_time_is_picked_up(tmp_path):
    assert make(tmp_path, AT_TOP, {"one/utils.py": "FACTOR = 2"}).reference["double"](1) == 2
    file = tmp_path / "one/utils.py"
    before = file.stat()
    file.write_text("FACTOR = 5")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Assignment.load(tmp_path, "one").reference["double"](1) == 5


@pytest.mark.parametrize(
    "statement",
    ["import lib.a.b; F = lib.a.b.F", "import lib.a.b as b; F = b.F", "from lib.a.b import *"],
)
@pytest.mark.parametrize("place", ["one", "solutions"])
def test_a_package_is_imported_in_every_way(tmp_path, place, statement):
    files = {f"{place}/lib/a/b.py": "from ..c import F", f"{place}/lib/c.py": "F = 2"}
    assignment = make(tmp_path, f"{statement}\ndef double(x): return F * x", files)
    assert assignment.reference["double"](4) == 8
    assert sorted(assignment.private_helpers) == (["lib/a/b.py", "lib/c.py"] if place == "solutions" else [])


def test_an_assignment_may_have_the_name_of_a_library(tmp_path):
    solution = "import numpy\ndef double(x): return int(numpy.add(x, x))"
    assert make(tmp_path, solution, {}, name="numpy").reference["double"](4) == 8


def test_checks_and_solution_read_data_by_a_relative_path(tmp_path):
    utils = "def factor():\n    return int(open('factor.txt').read())"
    files = {"one/utils.py": utils, "one/factor.txt": "2"}
    make(tmp_path, AT_TOP.replace("FACTOR", "factor()"), files, handout=["utils.py", "factor.txt"])
    edit(tmp_path / "one/checks/__init__.py", "> SLACK", "> utils.factor() - 2")
    edit(tmp_path / "one/checks/__init__.py", "from pathlib", "import utils\nfrom pathlib")
    assignment, before = Assignment.load(tmp_path, "one"), Path.cwd()
    assert [score(assignment, f"def double(x): return 2 * x + {off}") for off in (0, 1)] == [1, 0]
    assert Path.cwd() == before


def test_a_private_helper_is_verified_and_reaches_only_gradescope(tmp_path):
    files = {"solutions/utils.py": "from deeper import FACTOR", "solutions/deeper.py": "FACTOR = 2"}
    assignment = make(tmp_path, AT_TOP, files)
    edit(assignment.notebook, '"check(', '"from autograder.practice import check\\ncheck(')
    autograder("release", "--assignment", "one", "--out", "out.zip", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert not [name for name in archive.namelist() if Path(name).stem in ("utils", "deeper")]
    assert files.keys() <= bundle_files(assignment).keys()
    assert score(assignment, AT_TOP) == 0


def test_the_timed_reference_has_its_files_where_students_do_not(tmp_path):
    files = {"solutions/utils.py": "FACTOR = int(open('factor.txt').read())", "one/factor.txt": "2"}
    assignment = make(tmp_path, AT_TOP, files, handout=["factor.txt"])
    with (
        closing(open_runner(Settings("numpy", 1024), not can_confine())) as runner,
        closing(ConfinedReference(assignment, runner)) as reference,
        Session(runner, assignment.rubric.limits) as student,
    ):
        student.load("look", [("cell", 1, "import os\ndef look(): return os.listdir()")])
        assert reference.pick("double").call([(4,)])[0].value == 8
        assert student.call([()])[0].value == []


def test_edited_solutions_run_in_the_same_setting(tmp_path):
    assignment = make(tmp_path, AT_TOP, {"one/utils.py": "FACTOR = 2", "one/more.txt": "1"})
    record = "import dataclasses\n@dataclasses.dataclass\nclass A:\n    x: 'int'\n"
    edited = record + AT_TOP.replace("* x", "* A(x).x + int(open('more.txt').read())")
    with running_as(assignment.reference_file, assignment.folder) as run:
        sources = AT_TOP, edited, compile(edited, "edited", "exec")
        assert [run(source)["double"](4) for source in sources] == [8, 9, 9]


def test_a_thread_waits_for_another_assignment_s_folder(tmp_path):
    seen = []

    def visit(folder):
        with working_in(folder):
            seen.append(Path.cwd())

    same, other = (threading.Thread(target=visit, args=[each]) for each in (tmp_path, tmp_path.parent))
    with working_in(tmp_path):
        other.start()
        same.start()
        same.join()
        other.join(0.1)
        assert seen == [tmp_path] == [Path.cwd()]
    other.join()
    assert seen == [tmp_path, tmp_path.parent]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nFACTOR = (", r"SyntaxError: .* \(utils.py, line 2\)$"),
        ("\nimport absent", r"No module named 'absent' \(utils.py, line 2\)$"),
        ("\nraise SystemExit", r"SystemExit.* \(utils.py, line 2\)$"),
    ],
)
def test_a_fault_in_a_helper_is_located(tmp_path, text, said):
    with pytest.raises(UsageError, match=said):
        assert make(tmp_path, AT_TOP, {"one/utils.py": text}).reference
