"""The built-in checks of 0.1.0 held answers. A course's copies give way to today's, and no grade moves."""

import codecs
import json
import shutil
import zipfile

import pytest
from released.reading import export, marks
from support import CASES, autograder, edit, nbgrader, snapshot, untimed, write

from autograder.course.making import refresh
from autograder.course.making.create import init_course
from autograder.grading.loading import old_checks
from autograder.grading.loading.kit import KIT, builtin_assignments
from autograder.grading.loading.old_checks import find_replacements

pytestmark = pytest.mark.slow


def checks(folder):
    return {file.name: file.read_bytes() for file in folder.glob("checks/*.py")}


def holding_slips(files):
    return [name for name, data in files.items() if b"Slip(" in data or b"class Slip" in data]


def zipped(command, course, *options):
    rubric = course / "assignment1/rubric.toml"
    own = rubric.read_bytes()
    autograder(command, "--out", "out.zip", *options, cwd=untimed(course))
    rubric.write_bytes(own)  # or the stored grades would be stale
    with zipfile.ZipFile(course / "out.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def grades(course):
    return export(course, "canvas", "--no-feedback")[0]


def exported_then(course):
    return (course / "canvas-filled.csv").read_text()


def test_init_replaces_them_and_nothing_else(old):
    before = snapshot(old)
    assert len(holding_slips(before)) > 6
    said = autograder("init", ".", cwd=old)
    assert "Replaced assignment1/checks/hinge.py" in said and "Added solutions/svm_mistakes.toml" in said
    after = snapshot(old)
    assert holding_slips(after) == []
    for name in "assignment1", "softmax":
        assert checks(old / name) == checks(old / "release" / name) == checks(builtin_assignments()[name])
    own = ("assignment1/", "softmax/", "solutions/")
    kept = [name for name in before if name.startswith(own) and "/checks/" not in name]
    assert [name for name in kept if before[name] != after[name]] == []
    assert export(old, "moodle", "--assignment", "softmax")[0] == (old / "moodle-filled.csv").read_text()
    assert "earlier version" not in autograder("init", ".", cwd=old)


@pytest.mark.parametrize("file", ["assignment1/checks/hinge.py", "solutions/svm_mistakes.toml"])
def test_a_later_edit_makes_grades_stale(old, file):
    init_course(old)
    assert grades(old) == exported_then(old)
    write(old / file, (old / file).read_text() + "# Mine.\n")
    assert "0 of 17 grades" in export(old, "canvas", "--no-feedback")[1]


def test_before_init_they_are_neither_run_nor_shipped(old):
    before = snapshot(old / "assignment1"), snapshot(old / "solutions")
    said = autograder("grade", "--course", ".", CASES / "true_class_updated_once.py", cwd=old)
    assert "updated once" in said
    for command in "release", "gradescope":
        files = zipped(command, old)
        assert holding_slips(files) == []
        assert files["assignment1/checks/hinge.py"] == checks(KIT / "assignment1")["hinge.py"]
    assert "solutions/svm_mistakes.toml" in files
    exchange = old.parent / "exchange"
    said = nbgrader("release_assignment", "assignment1", f"--Exchange.root={exchange}", cwd=old, status=1)
    assert "run `autograder init .`" in said
    assert snapshot(exchange) == {}
    assert "--force would apply" in nbgrader("autograde", "assignment1", cwd=old, status=1)
    assert (snapshot(old / "assignment1"), snapshot(old / "solutions")) == before
    init_course(old)  # on the records that `autograde` has rewritten
    assert grades(old) == exported_then(old)


def test_copies_are_known_under_any_name_and_however_they_are_saved(old):
    folder = shutil.copytree(old / "assignment1", old / "week3")
    (folder / "svm.ipynb").rename(folder / "hinge.ipynb")
    shutil.copy(old / "solutions/svm.py", old / "solutions/hinge.py")
    for file in folder.glob("checks/*.py"):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    write(folder / "checks/__pycache__/hinge.cpython-311.pyc", "compiled")
    init_course(old)
    assert checks(folder) == checks(KIT / "assignment1")
    assert (old / "solutions/hinge_mistakes.toml").is_file() and (old / "solutions/hinge_torch.py").is_file()


def test_an_interruption_at_any_write_moves_no_grade(old, monkeypatch):
    before, write_whole, allowed = marks(old), refresh.write_whole, []

    def failing(file, *args):
        if not allowed:
            raise KeyboardInterrupt
        del allowed[: 1 if file.suffix == ".json" else len(allowed)]
        write_whole(file, *args)

    monkeypatch.setattr(refresh, "write_whole", failing)
    rounds = 0
    while find_replacements(old / "softmax", KIT):
        allowed[:], rounds = range(10), rounds + 1
        try:
            init_course(old)
        except KeyboardInterrupt:
            assert grades(old) == exported_then(old)
    assert rounds > 8
    assert checks(old / "assignment1") == checks(KIT / "assignment1")
    assert (grades(old), marks(old)) == (exported_then(old), before)


def test_a_dropped_task_stays_dropped(old):
    init = old / "assignment1/checks/__init__.py"
    edit(init, "    PREDICT,\n", "")
    edit(old / "assignment1/rubric.toml", "\npredict =", "\n# predict =")
    notebook = json.loads((old / "assignment1/svm.ipynb").read_text())
    notebook["cells"] = [cell for cell in notebook["cells"] if cell["id"] not in ("predict", "predict_code")]
    write(old / "assignment1/svm.ipynb", notebook)
    edit(old / "solutions/svm.py", "Private:", "Mine:")
    mine = init.read_bytes(), (old / "solutions/svm.py").read_bytes()
    said = autograder("init", ".", cwd=old)
    assert "Kept assignment1/checks/__init__.py" in said and "Kept solutions/svm.py" in said
    assert (init.read_bytes(), (old / "solutions/svm.py").read_bytes()) == mine
    assert holding_slips(zipped("release", old)) == []


def test_edited_slips_are_kept_and_named_and_their_grades_still_export(old, monkeypatch):
    hinge, before = old / "assignment1/checks/hinge.py", marks(old)
    # The course was graded with this very file, so it is the kit's memory of it that has to go.
    monkeypatch.setitem(old_checks.old_digests(KIT)["assignment1"], "hinge.py", ())
    mine = hinge.read_bytes()
    for command in ("release", "--out", "out.zip"), ("init", "."):
        assert grades(old) == exported_then(old)
        said = autograder(*command, cwd=old, status=2)
        assert "(hinge.py, line 14)" in said and "solutions/NAME_mistakes.toml" in said
    assert "Kept assignment1/checks/hinge.py" in said
    assert checks(old / "assignment1") == checks(KIT / "assignment1") | {"hinge.py": mine}
    assert checks(old / "release/softmax") == checks(KIT / "extras/softmax")
    assert export(old)[0] == exported_then(old)
    autograder("report", cwd=old)

    write(hinge, mine + b"# Changed since it was graded.\n")
    assert "(hinge.py, line 14)" in autograder("export", "canvas.csv", "--out", "x.csv", cwd=old, status=2)
    assert "(hinge.py, line 14)" in nbgrader("autograde", "assignment1", cwd=old, status=1)
    assert marks(old) == before


def test_a_borrowed_check_brings_no_mistakes_for_another_solution(old):
    write(old / "knn/knn.ipynb", "{}")
    write(old / "solutions/knn.py", "def predict(W, X): ...")
    borrowed = write(old / "knn/checks/predict.py", checks(old / "assignment1")["predict.py"])
    assert find_replacements(old / "knn", KIT) == {borrowed: KIT / "assignment1/checks/predict.py"}


def test_files_come_and_go_with_todays_checks(old, tmp_path):
    kit, folder = tmp_path / "kit", old / "assignment1"
    for name in "assignment1", "solutions":
        shutil.copytree(KIT / name, kit / name)
    (kit / "assignment1/checks/train.py").rename(kit / "assignment1/checks/descent.py")
    edit(kit / "assignment1/checks/__init__.py", "from .train", "from .descent")
    replacements = find_replacements(folder, kit)
    assert replacements[folder / "checks/train.py"] is None
    assert replacements[folder / "checks/descent.py"] == kit / "assignment1/checks/descent.py"
    edit(folder / "checks/__init__.py", "    PREDICT,\n", "")
    assert folder / "checks/train.py" not in find_replacements(folder, kit)
