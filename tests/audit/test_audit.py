"""`autograder audit` finds the holes in weak checks, and cries wolf about nothing that is allowed."""

import os
import re
import signal
import time
from contextlib import ExitStack

import pytest
import tiny
from support import autograder, edit, snapshot, write

from autograder.audit.isolation import isolated

pytestmark = pytest.mark.slow


def make_course(root, solution, checks):
    """A course with the assignment `lab`, in which each check of `checks` is worth a point."""
    names = re.findall(r'Task\("(\w+)"', checks)
    head = "import numpy as np\nfrom autograder.authoring import Task, check\n"
    points = "".join(f'"{id}" = 1\n' for id in re.findall(r'@check\("([\w.]+)"', checks))
    write(root / "lab/rubric.toml", f"[points]\n{points}")
    write(root / "lab/checks/__init__.py", head + checks)
    write(root / "lab/lab.ipynb", tiny.notebook(dict.fromkeys(names), {}))
    edit(root / "lab/lab.ipynb", '"check(', '"from autograder.practice import check\\ncheck(')
    write(root / "solutions/lab.py", solution)
    return root


def audit(course, *options, status):
    return autograder("audit", "--assignment", "lab", *options, cwd=course, status=status)


def entries(printed, verdict):
    return [each for each in printed.split("\n\n") if each.startswith(verdict)]


def entry(printed, verdict, line):
    """The entry with this verdict whose diff adds this line."""
    return next(
        each for each in entries(printed, verdict) if re.search(rf"^\+ *{re.escape(line)}$", each, re.M)
    )


RELU = """\
import numpy as np


def relu(x):
    return np.maximum(x, 0)  # a comment
"""
POSITIVE_ONLY = """
@check("relu")
def values(trial):
    yield "relu", trial.code.relu(trial.rng.uniform(1, 2, size=6))

TASKS = [Task("relu", [values])]
"""


@pytest.fixture
def weak(tmp_path):
    return make_course(tmp_path / "course", RELU, POSITIVE_ONLY)


def test_a_weak_check_of_a_function_has_survivors_until_it_is_sharpened(weak, tmp_path):
    before = snapshot(weak)
    printed = autograder("audit", "--assignment=lab", f"--course={weak}", "--all", cwd=tmp_path, status=1)
    found = entry(printed, "survivor", "return x  # a comment")
    assert "solutions/lab.py, line 5, in relu" in found
    assert "-    return np.maximum(x, 0)  # a comment" in found
    assert re.search(r"relu\(.*-\d.*\)\n +solution: .*0.*\n +edited: .*-\d", found, re.S)
    assert entry(printed, "set aside", "return np.maximum(x.copy(), 0)  # a comment")
    assert snapshot(weak) == before

    edit(
        weak / "lab/checks/__init__.py",
        "trial.rng.uniform(1, 2, size=6)",
        "np.linspace(-3, 3, 12).reshape(3, 4)",
    )
    assert not entries(audit(weak, status=0), "survivor")


def test_a_private_check_counts(weak):
    sharp = POSITIVE_ONLY.replace('@check("relu")', '@check("signs")').replace(
        "trial.rng.uniform(1, 2, size=6)", "np.linspace(-3, 3, 12).reshape(3, 4)"
    )
    write(
        weak / "solutions/lab_checks.py", f"import numpy as np\nfrom autograder.authoring import *\n{sharp}"
    )
    edit(weak / "lab/rubric.toml", "[points]", "[points]\nsigns = 1")
    audit(weak, status=0)


def test_an_audit_gives_the_same_findings_each_time_and_they_can_be_accepted(weak):
    first, second = (entries(audit(weak, "--all", status=1), "survivor") for _ in range(2))
    assert first == second
    write(weak / "solutions/lab.audit.md", f"Fine: {re.search('`.*`', first[0])[0]}\n")
    edit(weak / "solutions/lab.py", "import", "# One line more moves no id.\nimport")
    assert len(entries(audit(weak, "--all", status=1), "survivor")) == len(first) - 1
    audit(weak, "--accept", status=0)
    assert f"{len(first)}  accepted" in audit(weak, status=0)
    assert (weak / "solutions/lab.audit.md").read_text().startswith("Fine: ")


def test_release_mentions_survivors_and_still_releases(weak):
    printed = autograder("release", "--assignment=lab", "--out=out.zip", cwd=weak)
    assert "keep full marks" in printed and "autograder audit --assignment lab" in printed
    assert (weak / "out.zip").is_file()
    audit(weak, "--accept", status=0)
    assert "keep full marks" not in autograder("release", "--assignment=lab", "--out=out.zip", cwd=weak)


TALLY = """\
class Tally:
    def __init__(self):
        self.total = 0

    def add(self, amount, twice=False):
        self.total += amount
        if twice:
            self.total += amount
        return self.total

    def clear(self):
        self.total = 0
"""
ADDS_ONCE = """
@check("tally")
def adds(trial):
    yield "total", trial.code.Tally().add(int(trial.rng.integers(3, 99)))

TASKS = [Task("Tally", [adds])]
"""


def test_a_weak_check_of_a_class_misses_a_second_call_a_keyword_and_a_method(tmp_path):
    printed = audit(make_course(tmp_path, TALLY, ADDS_ONCE), "--all", status=1)
    forgets = [each for each in entries(printed, "survivor") if "+        self.total = amount\n" in each]
    assert len(forgets) == 1 and forgets[0].count("tally.add(") > 1
    assert "twice=True" in entry(printed, "survivor", "self.total -= amount")
    assert "No check calls Tally.clear" in printed


def test_a_result_that_no_check_looks_at_is_a_hole(tmp_path):
    solution = "def both(x):\n    return x + 1, x * 3\n"
    checks = ADDS_ONCE.replace("Tally().add(int(trial.rng.integers(3, 99)))", "both(5)[0]").replace(
        "Tally", "both"
    )
    assert entry(
        audit(make_course(tmp_path, solution, checks), "--all", status=1), "survivor", "return x + 1, x * 2"
    )


def test_a_result_is_no_cache_because_another_task_has_an_equal_argument(tmp_path):
    solution = "def both(x):\n    return 1, x * 3\n\n\ndef same(x):\n    return x\n"
    checks = """
@check("both")
def first(trial):
    yield "first", trial.code.both(np.zeros(2))[0]

@check("same")
def second(trial):
    yield "same", trial.code.same(np.zeros(2))

TASKS = [Task("both", [first]), Task("same", [second])]
"""
    printed = audit(make_course(tmp_path, solution, checks), "--all", status=1)
    assert entry(printed, "survivor", "return 1, x * 2")


ALLOWED = """\
def slope(x):
    return x > 0


def draw(x, rng):
    return x[rng.integers(len(x), size=99)]


def forward(x):
    return x, (x, 0)


def backward(cache):
    return cache[0]
"""
LENIENT = """
X = np.array([[-2, -0.3, 0.2], [0.7, 1.5, 40]])

@check("slope")
def away_from_the_kink(trial):
    yield "slope", trial.code.slope(X)

@check("draw")
def any_stream(trial):
    drawn = trial.code.draw(X[0], np.random.default_rng(0))
    yield "drawn", (np.shape(drawn), sorted(set(drawn)))

@check("forward")
def out(trial):
    yield "out", trial.code.forward(X)[0]

@check("backward")
def any_cache(trial):
    yield "back", trial.code.backward(trial.code.forward(X)[1])

TASKS = [Task("slope", [away_from_the_kink]), Task("draw", [any_stream]), Task("forward", [out]),
         Task("backward", [any_cache])]
"""


def test_a_kink_another_random_stream_and_another_cache_are_set_aside(tmp_path):
    printed = audit(make_course(tmp_path, ALLOWED, LENIENT), "--all", status=None)
    assert "edited:" in entry(printed, "set aside", "return x >= 0")
    assert "edited:" in entry(printed, "set aside", "return x[rng.integers(len(x), size=99) - 1]")
    assert entry(printed, "set aside", "return x, (x, 1)")


SEARCH = """\
def search(fit, rates):
    return {rate: fit(rate) for rate in rates}
"""
NUMBERED_MODELS = """
@check("search")
def fits_each(trial):
    fitted = []

    def fit(rate):
        fitted.append(rate)
        return len(fitted)

    yield "models", trial.code.search(fit, [0.25, 0.5, 0.125, 2.5])
    yield "fitted", fitted

TASKS = [Task("search", [fits_each])]
"""


def test_a_function_with_a_memory_and_a_negative_rate_raise_no_alarm(tmp_path):
    printed = audit(
        make_course(tmp_path, f"import numpy as np\n{SEARCH}", NUMBERED_MODELS), "--all", status=0
    )
    assert "edited:" not in entry(printed, "set aside", "return {rate: fit(np.sum(rate)) for rate in rates}")
    assert "edited:" in entry(printed, "set aside", "return {rate: fit(rate) for rate in np.abs(rates)}")


COUNTDOWN = """\
def steps(n):
    while n > 0:
        n -= 1
    return n + 1
"""


def test_an_edit_that_hangs_only_on_other_input_is_a_survivor(tmp_path):
    checks = ADDS_ONCE.replace("Tally().add", "steps").replace("Tally", "steps")
    printed = audit(make_course(tmp_path, COUNTDOWN, checks), "--all", status=1)
    assert re.search(r"steps\(-\d+\)\n +edited: +hangs", entry(printed, "survivor", "while (n ** 2) > 0:"))


def test_a_solution_that_fails_its_checks_is_no_clean_audit(weak):
    edit(weak / "solutions/lab.py", "np.maximum", "np.nothing")
    assert "does not pass its own checks" in audit(weak, status=2)


def test_a_solution_that_cannot_run_in_a_worker_is_no_clean_audit(weak):
    edit(weak / "solutions/lab.py", "    return", "    open('log.txt', 'w').close()\n    return")
    assert "cannot be audited" in audit(weak, status=2)


def test_a_job_that_hangs_crashes_or_writes_costs_only_itself(tmp_path):
    file = write(tmp_path / "data.txt", "kept")
    jobs = [
        lambda: 1,
        lambda: sum(range(10**15)),
        lambda: time.sleep(1000),
        lambda: signal.raise_signal(signal.SIGKILL),
        lambda: os._exit(0),
        lambda: len(bytearray(8 << 30)),
        lambda: file.write_text("lost"),
        file.read_text,
    ]
    assert [answer for _, answer in isolated(lambda job: job(), jobs, 0.2)] == [1, *[None] * 6, "kept"]


def test_a_job_can_open_a_file_however_many_its_parent_holds(tmp_path):
    file = write(tmp_path / "data.txt", "kept")
    with ExitStack() as held:
        for _ in range(300):
            held.enter_context(file.open())
        assert list(isolated(lambda path: path.read_text(), [file], 1)) == [(file, "kept")]


def test_a_solution_in_pytorch_alone_is_audited(tmp_path):
    pytest.importorskip("torch")
    course = make_course(
        tmp_path, "import torch\n\n\ndef relu(x):\n    return torch.clamp(x, min=0)\n", POSITIVE_ONLY
    )
    edit(course / "lab/rubric.toml", "[points]", 'arrays = "torch"\n[points]')
    assert entries(audit(course, status=1), "survivor")
