"""The first checks that `autograder new` writes, and what it does when it is run again."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from support import autograder, edit, run, snapshot, write

from autograder.course.shipping.lint import fatal_errors
from autograder.course.shipping.release import verify
from autograder.grading.assignment import Assignment
from autograder.grading.pool import Options, grade_paths
from autograder.runner.sandbox.verify import can_confine
from autograder.scaffold.arguments import Guesser
from autograder.scaffold.start import start_assignment

pytestmark = pytest.mark.slow

# Each is (a solution, a mistake in it as "old => new").
GUESSED = {
    "doctest": (
        'def area(shape):\n    """\n    >>> s = {"w": 2, "h": 3}\n    >>> print(area(s))\n    6\n'
        '    >>> area(None)\n    Traceback (most recent call last):\n    TypeError: no\n    """\n'
        '    return shape["w"] * shape["h"]',
        '* shape["h"] => + shape["h"]',
    ),
    "scalars": (
        "def power(x: float, n: int = 2, negate=False):\n    return -(x**n) if negate else x**n",
        "else x**n => else x**2",
    ),
    "text": (
        "def counts(text: str) -> dict[str, int]:\n"
        "    return {word: text.lower().split().count(word) for word in text.lower().split()}",
        ".lower() => ",
    ),
    "truth": (
        "def is_square(n: int) -> bool:\n    return int(n**0.5) ** 2 == n",
        "int(n**0.5) ** 2 == n => False",
    ),
    "containers": (
        "def total(prices: dict[str, float], pairs: list[tuple[str, int]], skip: set[int] | None):\n"
        "    return sum(prices.get(name, 0) * n for name, n in pairs if n not in skip)",
        " * n for =>  for",
    ),
    "in_place": ("def turn(items: list[int]) -> None:\n    items.reverse()", "reverse => sort"),
    "generator": ("def evens(n: int):\n    yield from range(0, 2 * n, 2)", "range(0 => range(2"),
    "shapes": (
        'import numpy as np\ndef loss(W, X, y, reg):\n    """\n    - W: A numpy array of shape (D, C)\n'
        "    - X: A numpy array of shape (N, D)\n    - y: A numpy array of shape (N,) with labels\n"
        '    - reg: (float) the strength\n    """\n'
        "    return (X @ W)[np.arange(len(y)), y].sum() + reg",
        "+ reg => ",
    ),
    "positive": (
        "import numpy as np\ndef entropy(p: np.ndarray) -> float:\n    return -(p * np.log(p)).sum()",
        "np.log => np.log2",
    ),
    "stack": (
        "class Stack:\n    def __init__(self):\n        self._items = []\n"
        "    def pop(self):\n        return self._items.pop()\n"
        "    def push(self, item: int):\n        self._items.append(item)\n"
        "    def __len__(self):\n        return len(self._items)\n"
        "    def clear(self):\n        self._items = list()",
        "self._items = list() => pass",
    ),
    "record": (
        "from dataclasses import dataclass\n@dataclass\nclass Box:\n    w: float\n    h: float\n"
        "    @property\n    def area(self):\n        return self.w * self.h",
        "w * self => w + self",
    ),
    "class_doctest": (
        'class Log:\n    """\n    >>> log = Log()\n    >>> log.add({"a": 1})\n    '
        '>>> log.keys()\n    ["a"]\n    """\n'
        "    def __init__(self):\n        self._all = {}\n"
        "    def add(self, entry):\n        self._all |= entry\n"
        "    def keys(self):\n        return list(self._all)",
        "list(self._all) => list(self._all.values())",
    ),
    "torch": (
        "import torch\ndef centre(X: torch.Tensor) -> torch.Tensor:\n"
        '    """X (N, D) less the mean of its rows."""\n    return X - X.mean(dim=0, keepdim=True)',
        "dim=0 => dim=1",
    ),
}


def start(root, solution):
    write(root / "solutions/work.py", solution + "\n")
    return start_assignment(root, "work")


@pytest.mark.parametrize("kind", GUESSED)
def test_a_first_check_passes_the_solution_and_fails_a_mistake(tmp_path, kind):
    if kind == "torch":
        pytest.importorskip("torch")
    solution, mistake = GUESSED[kind]
    start(tmp_path, solution)
    assignment = Assignment.load(tmp_path, "work")
    assert (assignment.rubric.arrays == "torch") == (kind == "torch")
    verify(assignment)
    wrong = write(tmp_path / "work.py", solution.replace(*mistake.split(" => ")))
    (result,) = grade_paths(assignment, [wrong], Options(unconfined=not can_confine()))
    assert [check.status for check in result.checks] == ["failed"]


@pytest.mark.parametrize(
    "solution",
    [
        "def f(graph, start):\n    return graph[start]",
        "def f(n: int):\n    print(n)",
        "def f(n: int):\n    return n > 1000",
        "def f(items: list[int]):\n    return 1 / (sum(items) - 24)",
        "import random\ndef f(n: int):\n    return random.random() * n",
        "def f(n: int):\n    return lambda x: x + n",
        "def f(path: str):\n    return open(path, 'w').write('x')",
        'def f(x):\n    """\n    >>> f(1)\n    1\n    >>> 1 + 1\n    2\n    """\n    print(x)',
        "class F:\n    def __init__(self, n: int):\n        self.n = n",
        "class F:\n    def one(self, n: int):\n        return n\n    def two(self, g):\n        return g",
    ],
)
def test_what_cannot_be_guessed_is_marked_and_stops_a_release(tmp_path, solution):
    start(tmp_path, solution)
    lines = (tmp_path / "work/checks/__init__.py").read_text().split("\n")
    number = next(number for number, line in enumerate(lines, 1) if "# FILL IN" in line)
    said = autograder("release", "--assignment", "work", "--out", "out.zip", cwd=tmp_path, status=2)
    assert f"work/checks/__init__.py, line {number}: fill in this call" in said
    assert sorted(file.name for file in (tmp_path / "work").iterdir()) == [
        "checks",
        "rubric.toml",
        "work.ipynb",
    ]


def test_a_line_that_was_filled_in_is_released(tmp_path):
    write(tmp_path / "solutions/work.py", "def first(graph):\n    return graph[0]")
    said = autograder("new", "work", cwd=tmp_path)
    assert re.search(r"Left to do:\n  work/checks/__init__.py, line \d+: fill in", said)
    assert "fill in this call" in run("autograder", "init", ".", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "release").exists()
    checks = tmp_path / "work/checks/__init__.py"
    write(checks, re.sub(r"graph=\.\.\.\).*", "[3, 4])", checks.read_text()))
    autograder("release", "--assignment", "work", "--out", "out.zip", cwd=tmp_path)


FIRST = "def double(x: int):\n    return 2 * x\n"


def is_within(old, new):
    """Whether all of the old items are among the new ones, in order."""
    rest = iter(new)
    return all(item in rest for item in old)


def test_a_second_run_adds_only_what_is_missing(tmp_path):
    start(tmp_path, FIRST)
    edit(tmp_path / "work/rubric.toml", "double.values = 5", "double.values = 2  # mine")
    edit(tmp_path / "work/work.ipynb", "TODO: write double.", "TODO: my own hint.")
    before = snapshot(tmp_path / "work")
    assert not start(tmp_path, FIRST).files
    assert snapshot(tmp_path / "work") == before

    start(
        tmp_path, f"import math\n{FIRST}STEP = 2\ndef root(x: float, by=STEP):\n    return math.sqrt(x) * by"
    )
    after = snapshot(tmp_path / "work")
    for name in "rubric.toml", "checks/__init__.py":
        assert is_within(before[name].splitlines(), after[name].splitlines())
    old, new = (json.loads(files["work.ipynb"])["cells"] for files in (before, after))
    assert is_within(old, new) and new[-2:] == old[-2:]
    added = ["".join(cell["source"]).partition("\n")[0] for cell in new if cell not in old]
    assert added == ["import math", "STEP = 2", "## `root`", "def root(x: float, by=STEP):", "check(root)"]
    assignment = Assignment.load(tmp_path, "work")
    assert assignment.rubric.points == {"double.values": 2, "root.values": 5}
    verify(assignment)


@pytest.mark.parametrize("number", [3, 4])
def test_a_deleted_stub_or_check_cell_comes_back(tmp_path, number):
    start(tmp_path, FIRST)
    file = tmp_path / "work/work.ipynb"
    notebook = json.loads(file.read_text())
    sources = [cell["source"] for cell in notebook["cells"]]
    del notebook["cells"][number]
    write(file, notebook)
    assert list(start(tmp_path, FIRST).files) == [file]
    assert [cell["source"] for cell in json.loads(file.read_text())["cells"]] == sources


def test_a_rubric_without_a_table_of_points_is_left_to_its_author(tmp_path):
    start(tmp_path, FIRST)
    rubric = write(tmp_path / "work/rubric.toml", "points = { double.values = 1 }")
    (step,) = start(tmp_path, FIRST + FIRST.replace("double", "twice")).steps
    assert step.endswith("add under [points]\ntwice.values = 5")
    assert rubric.read_text() == "points = { double.values = 1 }"


@pytest.mark.parametrize(
    ("name", "solution", "said"),
    [
        ("other", FIRST, "solutions/other.py is missing"),
        ("solutions/work.py", FIRST, "as in `autograder new work`"),
        ("release", FIRST, "another name"),
        ("work", "def _f(): pass", "has nothing to grade"),
        ("work", f"{FIRST}# größer".encode("cp1252"), "work.py, line 3: it is not UTF-8"),
        ("work", "\ndef f(:", "(work.py, line 2)"),
        ("work", "\nimport absent", "No module named 'absent' (work.py, line 2)"),
    ],
)
def test_a_wrong_start_is_explained_and_writes_nothing(tmp_path, name, solution, said):
    write(tmp_path / "solutions/work.py", solution)
    assert said in autograder("new", name, cwd=tmp_path, status=2)
    assert list(snapshot(tmp_path)) == ["solutions/work.py"]


def first_check(root, solution):
    return start(root, f"import random\nimport numpy as np\n{solution}").drafts[0]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("x * (np.random.rand(*x.shape) >= p) / (1 - p)", "random numbers"),
        ("x * (np.random.default_rng().random(x.shape) >= p)", "random numbers"),
        ("x + (random.random() > 2)", "random numbers"),
        ("np.random.seed(0) or x * np.random.rand()", "random numbers"),
        ("x * 0", "all zero"),
        ("np.zeros(int(10 * p))", "all zero"),
        ("x[x > 99]", "all zero"),
        ("np.abs(x * 0) + 1", "the same"),
    ],
)
def test_a_guess_that_would_mean_nothing_is_refused_with_its_reason(tmp_path, body, why):
    scenario = first_check(tmp_path, f'def f(x, p=0.5):\n    """x (N, D)"""\n    return {body}')
    assert not scenario.lines
    (fault,) = fatal_errors(Assignment.load(tmp_path, "work"))
    assert why in fault


@pytest.mark.parametrize(
    ("parameter", "low", "high"),
    [
        ("a=0.5", 0, 1),
        ("a=0.999", 0.99, 1),
        ("a=1e-3", 1e-4, 1e-2),
        ("a=200.0", 99, 301),
        ("a=100", 49, 151),
        ("keep_prob=1.0", 0, 1),
        ("fraction: float", 0, 1),
        ("b: float", 0, 1),
    ],
)
def test_a_number_is_drawn_in_its_range(parameter, low, high):
    names = {"trial": SimpleNamespace(rng=np.random.default_rng(0))}
    exec(f"def f({parameter}): pass", names)
    (argument,) = Guesser([]).arguments(names["f"], ["Drops it with probability b."])
    draws = argument.draws[:1] if parameter == "a=100" else filter(None, argument.draws)
    drawn = [eval(draw, names) for draw in draws for _ in range(50)]
    assert low < min(drawn) < max(drawn) < high


def test_the_first_case_is_small_enough_to_be_shown(tmp_path):
    solution = 'def f(x):\n    """x (N, D)"""\n    return x + 1'
    assert first_check(tmp_path, solution).lines[0] == "for N, D in [(3, 2)] + 5 * [(9, 4)]:"


@pytest.mark.parametrize("head", ["", "import utils\n"])
def test_an_example_may_call_a_helper_and_one_that_fails_is_named(tmp_path, head):
    write(tmp_path / "work/utils.py", "def load():\n    return [3, 1]")
    examples = '"""\n    >>> f(utils.load())\n    >>> f(absent)\n    """'
    write(tmp_path / "solutions/work.py", f"{head}def f(rows):\n    {examples}\n    return sorted(rows)")
    said = autograder("new", "work", cwd=tmp_path)
    assert re.findall("Passed over.*>>> (.*)", said) == ["f(absent)"]
    assert ", trial.code.f(utils.load())" in (tmp_path / "work/checks/__init__.py").read_text()
    verify(Assignment.load(tmp_path, "work"))
