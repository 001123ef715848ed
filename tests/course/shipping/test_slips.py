"""Each slip of an author's is named with its file, and its line or cell."""

import gzip
import json
import re
import shutil

import pytest
from support import autograder, code, edit, markdown, run, write

from autograder.course.shipping.lint import fatal_errors, release_errors, remarks
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT
from autograder.scaffold.start import start_assignment

SOLUTION = """import utils


def spread(values: list[float], scale: float = 1.0):
    low, high = min(values), max(values)
    return (high - low) * scale * utils.UNIT


class Tally:
    def add(self, x: int):
        return x + 1
"""
BODY = "low, high = min(values), max(values)\nreturn (high - low) * scale * utils.UNIT"
RENAMED = "def mine(v, s):\n    a, b = min(v), max(v)\n    return (b - a) * s * utils.UNIT"
NOTEBOOK, RUBRIC, CHECKS = "work/work.ipynb", "work/rubric.toml", "work/checks/__init__.py"
UTILS, REFERENCE = "work/utils.py", "solutions/work.py"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    root = tmp_path_factory.mktemp("slips")
    write(root / REFERENCE, SOLUTION)
    write(root / UTILS, "UNIT = 2\n")
    start_assignment(root, "work")
    for spare in "work/extra.py", "work/words.txt", "work/figure.png", "solutions/private.py":
        write(root / spare, "")
    return root


@pytest.fixture
def root(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "course")


def replace(file, old, new):
    return lambda root: edit(root / file, old, new)


def begin(file, line):
    return lambda root: write(root / file, f"{line}\n{(root / file).read_text()}")


def add(*cells):
    """Add cells as the 11th and on. The stubs are the 4th and the 7th, and their checks follow them."""

    def change(root):
        notebook = json.loads((root / NOTEBOOK).read_text())
        notebook["cells"] += [code(cell) if isinstance(cell, str) else cell for cell in cells]
        write(root / NOTEBOOK, notebook)

    return change


def hand_out(name, text):
    return lambda root: (
        write(root / "work" / name, text),
        edit(root / RUBRIC, '"utils.py"', f'"utils.py", "{name}"'),
    )


SLIPS = [
    (begin(REFERENCE, "x = ("), r"SyntaxError: .*\(work.py, line \d"),
    (begin(REFERENCE, "import absent"), r"No module named 'absent' \(work.py, line 1\)"),
    (begin(CHECKS, "x = = 1"), r"checks/__init__.py cannot be loaded: SyntaxError.*line 1\)"),
    (begin(UTILS, "x = = 1"), r"SyntaxError.*\(utils.py, line 1\)"),
    (hand_out("unused.py", "\nx = = 1"), r"unused.py cannot be loaded: SyntaxError.*line 2\)"),
    (
        lambda root: (hand_out("plots.py", "\n1 / 0")(root), add("import plots")(root)),
        r"cell 11, line 1: this import fails: ZeroDivisionError.*\(plots.py, line 2\)",
    ),
    (replace(RUBRIC, "= 5", "= -5"), "rubric.toml, line 6: points.spread.values must be a number"),
    (replace(RUBRIC, "= 5", "= 5 5"), "rubric.toml: cannot be read.*line 6"),
    (replace(RUBRIC, "handout =", "handouts ="), "rubric.toml, line 2: unknown key handouts"),
    (replace(RUBRIC, '"utils.py"', '"utils.py", "gone.csv"'), "rubric.toml, line 2: gone.csv is not a file"),
    (replace(RUBRIC, '"numpy"', '"scikit_learn"'), "rubric.toml, line 1: scikit_learn cannot be imported"),
    (
        replace(RUBRIC, "Tally.values = 5", ""),
        "rubric.toml, line 5: no points are given for points.Tally.values",
    ),
    (add(markdown("YOUR ANSWER HERE (why)")), "rubric.toml: no points are given for written.why"),
    (begin(RUBRIC, "written.why = 1"), r"rubric.toml, line 1: unknown key .*YOUR ANSWER HERE \(why\)"),
    (add(markdown("Why?\n\nYOUR ANSWER HERE")), "cell 11: this answer would never be marked"),
    (add(markdown("YOUR ANSWER HERE (why so)")), "cell 11: this answer would never be marked"),
    (
        replace(NOTEBOOK, "= 1.0", "= 2.0"),
        r"cell 4, line 1: the stub is spread\(values, scale=2.0\), but .* scale=1.0\)",
    ),
    (replace(NOTEBOOK, "(values: list", "(numbers: list"), r"cell 4, line 1: the stub is spread\(numbers"),
    (replace(NOTEBOOK, "x: int", "x, y"), r"cell 7, line 2: the stub is add\(self, x, y\)"),
    (replace(NOTEBOOK, "def add", "def plus"), "cell 7, line 2: the stub has a method plus"),
    (replace(NOTEBOOK, "x: int):", "x: int)"), "(?s)cell 7, line 2: .*SyntaxError"),
    (replace(NOTEBOOK, "check(spread)", "pass"), r"work.ipynb: no code cell holds `check\(spread\)`"),
    (
        replace(NOTEBOOK, "import check, ", "import "),
        "cell 5: no cell above it has `from autograder.practice",
    ),
    (add("check(spread)"), r"cell 11: `check\(spread\)` is already in cell 5"),
    (
        add("def spread(values):\n    raise NotImplementedError"),
        "cell 11: spread already has a stub, in cell 4",
    ),
    (add("check(median)"), "cell 11: it checks median, which has no Task"),
    (replace(NOTEBOOK, "raise NotImplementedError", "return 1"), "cell 7 holds an answer to Tally"),
    (add("\nimport extra"), "cell 11, line 2: it needs extra.py, which students would not get"),
    (begin(REFERENCE, "import extra"), "solutions/work.py, line 1: it needs extra.py"),
    (begin(CHECKS, "import extra"), "checks/__init__.py, line 1: it needs extra.py"),
    (begin(UTILS, "open('./words.txt').close()"), "utils.py, line 1: it needs words.txt"),
    (add("open('words.txt')"), "cell 11, line 1: it needs words.txt"),
    (add(markdown("![A figure](figure.png)")), "cell 11: it needs figure.png"),
    (add("import utlis"), "cell 11, line 1: utlis is neither installed nor a module in work/"),
    (begin(REFERENCE, "import yaml"), 'work.py, line 1: it imports yaml.*Add "yaml" to `packages`'),
    (begin(CHECKS, "import yaml"), "__init__.py, line 1: it imports yaml"),
    (add("def show():\n    import yaml"), "cell 11, line 2: it imports yaml"),
    (add("import private"), "cell 11, line 1: it imports solutions/private.py"),
    (add("from solutions.work import spread as right"), "cell 11, line 1: it imports from solutions/"),
    (add("%run ../solutions/work.py"), "cell 11: it runs `%run ../solutions/work.py`"),
    (begin(CHECKS, "import private"), "__init__.py, line 1: it imports solutions/private.py"),
    (add(markdown(f"Hint:\n```\n{BODY}\n```")), "cell 11, line 3: it holds a copy of the solution's spread"),
    (add(re.sub("(?m)^", "# ", BODY)), "cell 11, line 1: it holds a copy"),
    (begin(UTILS, RENAMED), "utils.py, line 1: it holds a copy of the solution's spread"),
    (hand_out("notes.txt", SOLUTION), "notes.txt, line 5: it holds a copy"),
    (
        hand_out("old.json", json.dumps(SOLUTION.splitlines(True), indent=1)),
        "old.json, line 6: it holds a copy",
    ),
]


@pytest.mark.parametrize(("slip", "said"), SLIPS)
def test_release_names_the_place_of_a_slip(root, slip, said):
    slip(root)
    printed = autograder("release", "--assignment", "work", "--out", "out.zip", cwd=root, status=2)
    assert re.search(said, printed), printed
    assert "Traceback" not in printed and not (root / "out.zip").exists()


def test_what_is_no_slip_passes(root):
    add(
        "try:\n    import google.colab\nexcept ImportError:\n    pass",
        "import numpy as np\nnp.savetxt('words.txt', [1])\nnp.loadtxt('words.txt')",
        "%%writefile mine.py\nx = 1",
        "import mine",
        markdown("Write in place of the words YOUR ANSWER HERE."),
    )(root)
    for assignment in Assignment.load(root, "work"), Assignment.load(KIT, "assignment1"):
        assert [*fatal_errors(assignment), *release_errors(assignment)] == []


def test_init_and_gradescope_say_the_same(root, empty_gradebook):
    shutil.copy(empty_gradebook, root)
    printed = {"output_type": "stream", "name": "stdout", "text": "the right result"}
    add("import extra")(root)
    said = "cell 11, line 1: it needs extra.py"
    assert said in autograder("gradescope", "--assignment", "work", "--out", "out.zip", cwd=root, status=2)
    add(code("spread([1, 2])", [printed]))(root)
    assert said in autograder("init", ".", cwd=root)
    assert b"right result" not in gzip.decompress((root / "release/work/practice.bin").read_bytes())
    add(RENAMED)(root)
    autograder("init", ".", cwd=root, status=2)
    assert "def mine" not in (root / "release" / NOTEBOOK).read_text()


EXTRA = 'from autograder.authoring import check\n@check("{}")\ndef extra(trial):\n    yield "one", 1\n'


def spare(name):
    return lambda root: write(root / "solutions" / name, "")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            begin(CHECKS, EXTRA.format("spread.big")),
            "__init__.py, line 2: the check spread.big is in no task",
        ),
        (
            begin(CHECKS, EXTRA.format("spread.values")),
            "__init__.py, line 2: the check spread.values is in no",
        ),
        (
            lambda root: write(root / "work/checks/old.py", EXTRA.format("old")),
            "old.py, line 2: the check old",
        ),
        (
            spare("work_mistake.toml"),
            "work_mistake.toml is never read. Did you mean to call it work_mistakes.toml",
        ),
        (spare("work_mistakes.toml.txt"), "call it work_mistakes.toml"),
        (spare("wrok_mistakes.toml"), "call it work_mistakes.toml"),
        (spare("work-check.py"), "call it work_checks.py"),
        (spare("checks.py"), "call it work_checks.py"),
        (spare("Work.md"), "call it work.md"),
        (spare("work_answers.md"), "call it work.md"),
        (hand_out("a.csv", b"a;b\r\n1,5;2\r\n"), "a.csv, line 1: its columns are separated by semicolons"),
        (hand_out("a.csv", "a,b\nSüd,1".encode("cp1252")), "a.csv, line 2: it is not UTF-8"),
    ],
)
def test_what_may_be_meant_gets_a_remark_and_stops_nothing(root, change, said):
    change(root)
    assignment = Assignment.load(root, "work")
    (remark,) = remarks(assignment)
    assert said in remark
    assert [*fatal_errors(assignment), *release_errors(assignment)] == []


def test_sound_files_get_no_remark(root):
    for name in "work.md", "work.audit.md", "work2.py", "work2_mistakes.toml", "README.md", "work_utils.py":
        spare(name)(root)
    hand_out("a.csv", '"a;b;c",d\nSüd,1'.encode())(root)
    for assignment in Assignment.load(root, "work"), Assignment.load(KIT, "assignment1"):
        assert list(remarks(assignment)) == []


def test_a_byte_order_mark_in_a_data_file_stops_a_release(root):
    hand_out("a.csv", "a,b".encode("utf-8-sig"))(root)
    (flaw,) = release_errors(Assignment.load(root, "work"))
    assert "a.csv, line 1: it begins with a byte order mark" in flaw


@pytest.mark.parametrize("command", ["init .", "release --assignment work --out out.zip"])
def test_a_data_file_on_which_the_solution_fails_is_named(root, empty_gradebook, command):
    shutil.copy(empty_gradebook, root)
    hand_out("a.csv", "a\nSüd".encode("cp1252"))(root)
    edit(root / REFERENCE, "return x + 1", "return x + len(open('a.csv', encoding='utf-8').read())")
    assert "a.csv, line 2: it is not UTF-8" in run("autograder", *command.split(), cwd=root, status=2).stdout
