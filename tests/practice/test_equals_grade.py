"""With only the handout and its requirements, `check_saved()` says what the grade gives, on every case."""

import json
import random
import shutil

import pytest
from assignment1.students import edit
from intake.test_damage import ANSWERS, DAMAGE
from shipped import call, new_python
from support import CASES, builtin, copy_course, notebook, write

from assignment1 import test_sharp as sharp
from autograder.intake.files import read_upload

pytestmark = pytest.mark.slow

# Puts each case in the assignment's folder, and keeps what the last cell says and the file that it names.
STUDENT = """
import json, pathlib, re, shutil, sys
from autograder.practice import check_saved

here, said = pathlib.Path.cwd(), {}
(here / "svm.ipynb").unlink()
handout = set(here.iterdir())
for case in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    shutil.copytree(case, here, dirs_exist_ok=True)
    report = check_saved()
    named = re.search("Hand in `(.+?)`", repr(report))
    assert named, (case.name, report)
    (case / "handed in").mkdir()
    shutil.copy(named[1], case / "handed in")
    said[case.name] = {check.id: [check.status, check.score] for check in report.checks}
    for added in set(here.iterdir()) - handout:
        shutil.rmtree(added) if added.is_dir() else added.unlink()
print(json.dumps(said))
"""


def lay_out_cases(root):
    for path in [*CASES.glob("*.py"), *(CASES / "whole").iterdir()]:
        if path.is_dir():
            shutil.copytree(path, root / path.name)
        else:
            write(root / path.stem / f"svm{path.suffix}", path.read_bytes())
    for number, variant in enumerate([*(row[:2] for row in [*sharp.LOSSES, *sharp.OTHERS]), *sharp.RIGHT]):
        write(root / f"sharp {number}/svm.py", "import numpy as np\n" + edit(*variant))
    for seed, kinds in enumerate([*([kind] for kind in DAMAGE), DAMAGE[::2], DAMAGE[1::2], DAMAGE]):
        saved, rng = notebook(answers=ANSWERS), random.Random(seed)
        for damage in kinds:
            damage(saved, rng)
        write(root / f"damaged {seed}/svm.ipynb", saved)


@pytest.mark.network
def test_the_last_cell_equals_the_grade(untimed_handout, tmp_path, grader):
    folder = copy_course(untimed_handout, tmp_path / "handout") / builtin().name
    python = new_python(tmp_path / "env", "-r", folder / "requirements.txt")
    assert "No module named" in call(python, "-c", "import autograder", cwd=tmp_path, status=1).stderr
    lay_out_cases(tmp_path / "cases")
    said = json.loads(call(python, "-c", STUDENT, tmp_path / "cases", cwd=folder).stdout)
    graded = {}
    for case in (tmp_path / "cases").iterdir():
        (file,) = (case / "handed in").iterdir()
        result, _ = grader.grade(read_upload(file))
        graded[case.name] = {check.id: [check.status, check.score] for check in result.checks}
    assert len(graded) > 150
    assert said == graded
