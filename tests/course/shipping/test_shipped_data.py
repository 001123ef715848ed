"""An assignment ships the data that it uses, and students get none that only private checks read."""

import json
import sys

import pytest
import support
from course.term import work
from shipped import call, unzip
from support import autograder, configure, edit, nbgrader, run, snapshot, write

from autograder.cifar10.batch import SAMPLE
from autograder.course.shipping.gradescope import bundle_files
from autograder.course.shipping.handout import handout_files
from autograder.errors import UsageError
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

CHECKS = """\
from autograder.authoring import Images, Task, check


@check({id!r})
def value(trial):
    "The value"
    yield "double", trial.code.double(int({number}))


TASKS = [Task("double", [value])]
"""


def dataset(name):
    return f"trial.load(lambda data: data.dataset({name!r}).read_text())"


def write_checks(root, public="3", private=None):
    """A check that doubles what the expression `public` gives, and perhaps a private one."""
    write(root / "assignment1/checks/__init__.py", CHECKS.format(id="double", number=public))
    if private:
        write(root / "solutions/work_checks.py", CHECKS.format(id="hidden", number=private))
        edit(root / "assignment1/rubric.toml", "double = 8", "double = 8\nhidden = 1")


def set_key(root, line):
    edit(root / "assignment1/rubric.toml", "[points]", f"{line}\n[points]")


def shipped(pack, root):
    """The files that a command ships from datasets/ and solutions/, and the assignment's text files."""
    files = pack(Assignment.load(root, "assignment1"))
    return {name for name in files if name.startswith(("datasets/", "solutions/")) or name.endswith(".csv")}


def on_gradescope(root, tmp_path):
    """What a right notebook gets from the zip, away from the course."""
    autograder("gradescope", "--out", "bundle.zip", cwd=root)
    source = unzip(root / "bundle.zip", tmp_path / "gradescope/source")
    write(source.parent / "submission/work.ipynb", work())
    return json.loads(call(sys.executable, source / "grade.py", "assignment1", cwd=tmp_path).stdout)


@pytest.fixture
def root(term):
    """A course with no datasets folder."""
    (term.root / "datasets" / SAMPLE).unlink()
    (term.root / "datasets").rmdir()
    write_checks(term.root)
    edit(term.root / "assignment1/work.ipynb", '"check(', '"from autograder.practice import check\\ncheck(')
    return term.root


def test_an_assignment_without_images_ships_none(root, tmp_path):
    autograder("init", ".", cwd=root)
    autograder("release", "--out", "handout.zip", cwd=root)
    assert (root / "handout.zip").stat().st_size < 400_000
    handout = unzip(root / "handout.zip", tmp_path / "handout")
    write(handout / "assignment1/work.ipynb", work())
    assert "1 passed" in run("pytest", cwd=handout).stdout
    assert on_gradescope(root, tmp_path)["score"] == 8
    assert list(tmp_path.rglob("datasets")) == []


def test_what_only_private_checks_read_reaches_only_graders(root, tmp_path):
    for name in "public.txt", "private.txt", "unused.txt", "README.md":
        write(root / "datasets" / name, "4")
    for name in "public.csv", "private.csv":
        write(root / "assignment1" / name, "5")
    set_key(root, 'handout = ["public.csv"]')
    write_checks(
        root,
        public=f"{dataset('public.txt')} + trial.file('public.csv').read_text()",
        private=f"{dataset('private.txt')} + trial.file('private.csv').read_text()",
    )
    public = {"assignment1/public.csv", "datasets/public.txt", "datasets/README.md"}
    assert shipped(handout_files, root) == public
    private = {
        "assignment1/private.csv",
        "datasets/private.txt",
        "solutions/work.py",
        "solutions/work_checks.py",
    }
    assert shipped(bundle_files, root) == public | private
    assert on_gradescope(root, tmp_path)["score"] == 9
    autograder("release", "--out", "handout.zip", cwd=root)
    handout = unzip(root / "handout.zip", tmp_path / "handout")
    write(handout / "assignment1/work.ipynb", work())
    assert "1 passed" in run("pytest", cwd=handout).stdout


def test_a_public_checks_file_must_be_under_handout(root):
    write(root / "assignment1/grades.csv", "5")
    write_checks(root, "trial.file('grades.csv').read_text()")
    said = autograder("release", "--out", "handout.zip", cwd=root, status=2)
    assert "line 7: it needs grades.csv" in said and "`handout`" in said
    assert not (root / "handout.zip").exists()


def test_data_that_only_a_timed_race_draws_on_is_shipped(root):
    race = "trial.faster('double', than='double', on=lambda rng: (trial.load(Images).y,)) or 3"
    write_checks(root, race)
    assert shipped(handout_files, root) == {f"datasets/{SAMPLE}", "datasets/README.md"}


def test_the_rubric_lists_a_lessons_data(root):
    for name in "texts/a.txt", "texts/more/b.txt", "texts/.notes", "unused.txt":
        write(root / "datasets" / name, "text")
    set_key(root, 'datasets = ["texts"]')
    assert shipped(handout_files, root) == {"datasets/texts/a.txt", "datasets/texts/more/b.txt"}


@pytest.mark.parametrize(
    ("listed", "said"),
    [('["gone"]', "no dataset gone"), ('["../solutions"]', "files in datasets/"), ('["link"]', "link into")],
)
def test_a_bad_name_in_the_list_is_refused(root, listed, said):
    (root / "datasets").mkdir()
    (root / "datasets/link").symlink_to(root / "solutions")
    set_key(root, f"datasets = {listed}")
    with pytest.raises(UsageError, match=said):
        shipped(handout_files, root)


@pytest.mark.parametrize(
    "code",
    [
        "from autograder.cifar10.splits import load",
        "from autograder import cifar10",
        "def images():\n    import autograder.cifar10.splits",
    ],
)
@pytest.mark.parametrize("place", ["cell", "module"])
def test_a_lesson_that_imports_cifar10_gets_the_sample_and_its_credit(root, place, code):
    write(root / "datasets/README.md", "My own data.\n")
    write(root / "datasets/mine.txt", "1")
    set_key(root, 'datasets = ["mine.txt"]')
    if place == "module":
        write(root / "assignment1/lesson.py", code)
        set_key(root, 'handout = ["lesson.py"]')
    else:
        notebook = json.loads((root / "assignment1/work.ipynb").read_text())
        notebook["cells"].insert(0, support.code(f"%matplotlib inline\n{code}") | {"id": "load"})
        write(root / "assignment1/work.ipynb", notebook)
    files = handout_files(Assignment.load(root, "assignment1"))
    assert files[f"datasets/{SAMPLE}"] == (KIT / "datasets" / SAMPLE).read_bytes()
    assert b"My own data" in files["datasets/README.md"] and b"Krizhevsky" in files["datasets/README.md"]


def test_the_gradescope_zip_has_this_assignments_private_files_and_no_others(root):
    write(root / "work_two/rubric.toml", "")
    write(root / "work_two/work_two.ipynb", "")
    ours = "work_table.csv", "work_mistakes.toml", "for_checks.py", "for_solution.py", "deeper.py"
    for name in *ours, "work.md", "work_two.py", "work_two_checks.py", "next_week.py":
        write(root / "solutions" / name, "")
    write(root / "solutions/for_solution.py", "import deeper")
    edit(root / "solutions/work.py", "def double", "import for_solution\ndef double")
    write_checks(root, private="4")
    edit(root / "solutions/work_checks.py", "@check", "import for_checks\n@check")
    assert shipped(bundle_files, root) == {
        f"solutions/{name}" for name in (*ours, "work.py", "work_checks.py")
    }


def test_init_adds_the_sample_once_it_is_used_and_no_grade_goes_stale(term, root):
    term.put("ann_1", work(essay=None))
    term.autograde()
    assert term.export() == {"ann_1": 80}
    autograder("init", ".", "--assignment", "softmax", cwd=root)
    assert snapshot(root / "datasets").keys() == {SAMPLE, "README.md"}
    assert (root / "solutions/softmax_mistakes.toml").is_file()
    assert term.export() == {"ann_1": 80}


def test_the_exchange_carries_only_public_datasets(root, tmp_path):
    configure(root, f"c.Exchange.root = {str(tmp_path / 'exchange')!r}\nc.CourseDirectory.course_id = 'c'")
    (root / "gradebook.db").unlink()
    autograder("init", ".", cwd=root)
    exchange = tmp_path / "exchange/c"
    nbgrader("release_assignment", "assignment1", cwd=root)
    assert not (exchange / "datasets").exists() and not list(exchange.rglob("datasets.txt"))

    for name in "texts/a/b.txt", "texts/old.txt", "private.txt":
        write(root / "datasets" / name, "4")
    write_checks(root, private=dataset("private.txt"))
    set_key(root, 'datasets = ["texts"]')
    nbgrader("release_assignment", "assignment1", "--force", cwd=root)
    (root / "datasets/texts/old.txt").unlink()
    nbgrader("release_assignment", "assignment1", "--force", cwd=root)
    assert snapshot(exchange / "datasets") == {"texts/a/b.txt": b"4"}
    assert all(path.stat().st_mode & 0o004 for path in (exchange / "datasets").rglob("*"))
