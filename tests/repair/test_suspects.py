"""The search for a faulty line, in a real confined child and from a handout."""

import io
import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import nbformat
import pytest
from assignment1.students import GRID, NAIVE, TRAIN, VECTORIZED, Judges, edit
from grading.exercise import exercise
from nbclient import NotebookClient
from support import builtin, cell, notebook, reference, write

from autograder.course.shipping.handout import handout_files
from autograder.grading.grader import Grader
from autograder.grading.mistakes import suspects
from autograder.intake.files import Upload, read_upload
from autograder.practice.saved import grade_saved
from autograder.runner import wire

SOLUTION = """
    import numpy as np
    import pandas as pd


    def lengths(rows):
        return np.sqrt((rows * rows).sum(axis=1))


    def summary(rows, weight):
        sizes = lengths(rows)
        total = 0.0
        for size in sizes:
            total += size * weight
        return total, rows.mean(axis=0)


    class Base:
        def __init__(self):
            self.count = 0


    class Meter(Base):
        def __init__(self, start):
            super().__init__()
            self.__level = start

        def add(self, amount):
            self.__level = self.__level + amount
            self.count += 1

        def mean(self):
            return self.__level / self.count


    def digits(number):
        count = 0
        while number > 0:
            number //= 10
            count += 1
        return count


    def means(table):
        kept = table[table["score"] > 40]
        return kept.groupby("team")["score"].mean()
"""
CHECKS = """
    import pandas as pd

    @check("total")
    def total(trial):
        for _ in range(2):
            yield "total", trial.code.summary(trial.rng.normal(size=(4, 3)), trial.rng.random() + 2)[0]

    @check("centre")
    def centre(trial):
        yield "centre", trial.code.summary(trial.rng.normal(size=(5, 3)), 3.5)[1]

    @check("meter")
    def meter(trial):
        meter = trial.code.Meter(trial.rng.random())
        for amount in trial.rng.random(3):
            meter.add(amount)
            yield "mean", meter.mean()

    @check("digits")
    def digits(trial):
        for size in 2, 5, 7:
            yield "digits", trial.code.digits(int(trial.rng.integers(10 ** (size - 1), 10**size)))

    @check("means")
    def means(trial):
        table = pd.DataFrame({"team": list("abc" * 5), "score": trial.rng.uniform(20, 99, 15)})
        yield "means", trial.code.means(table)

    TASKS = [Task("summary", [total, centre]), Task("Meter", [meter])]
    TASKS += [Task("digits", [digits]), Task("means", [means])]
"""
RUBRIC = 'packages = ["numpy", "pandas"]\n[limits]\ncpu_seconds = 1\nmemory_mb = 300'


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    with exercise(tmp_path_factory.mktemp("work"), SOLUTION, CHECKS, rubric=RUBRIC, search=True) as work:
        yield work


@pytest.fixture(scope="module")
def svm():
    with closing(Grader(builtin())) as grader:
        yield grader


def marked(checks):
    """{check: the text of its suspect lines}"""
    checks = checks.values() if isinstance(checks, dict) else checks
    return {check.id: [each.source for each in check.suspects] for check in checks if check.suspects}


def grade(grader, source, **files):
    files = {
        "svm.py": f"import numpy as np\n{source}",
        **{f"{name}.py": text for name, text in files.items()},
    }
    result, _ = grader.grade(Upload("folder", {name: text.encode() for name, text in files.items()}))
    assert result.status == "graded", result.error
    return result


@pytest.mark.parametrize(
    ("change", "check", "line"),
    [
        ("total += size => total = size", "total", "total = size * weight"),
        (
            "np.sqrt((rows * rows) => np.sqrt((rows + rows)",
            "total",
            "return np.sqrt((rows + rows).sum(axis=1))",
        ),
        ("self.__level + amount => self.__level - amount", "meter", "self.__level = self.__level - amount"),
        ("        count += 1\n    return =>     count += 1\n    return", "digits", "count += 1"),
        ('"score"].mean() => "score"].sum()', "means", 'return kept.groupby("team")["score"].sum()'),
    ],
    ids=["function", "helper", "method", "indentation", "table"],
)
def test_the_faulty_line_is_found_in_the_grade_and_in_practice(work, change, check, line):
    assert marked(work.grade(change)) == marked(work.practice(change)) == {check: [line]}


def test_a_fault_on_a_continuation_line_is_put_on_that_line(work):
    found = marked(work.grade("rows.mean(axis=0) => (rows.sum(axis=0)\n        * len(rows))"))
    assert found == {"centre": ["* len(rows))"]}


def with_helper(helper):
    """The edits that have `lengths` leave the squaring to a helper."""
    return f"def lengths(rows): => {helper}\ndef lengths(rows):", "(rows * rows) => square(rows)"


ENTRYWISE = "\nsquare = np.vectorize(one)"
MEMO = "seen = {}\ndef one(x):\n    if x not in seen:\n        seen[x] = 4 * x * x\n    return seen[x]"


@pytest.mark.parametrize(
    ("helper", "line"),
    [
        ("square = lambda x: x * 2", 0),
        ("same, square = lambda x: x, lambda x: x * 2", 0),
        ("import functools\n@functools.cache\ndef one(x):\n    return x * 2" + ENTRYWISE, 3),
        ("def make(f):\n    return lambda x: f(x * 2)\nsquare = make(np.abs)", 1),
        ("K = 1\ndef square(x, k=1):\n    return k * K * (x + x)", 2),
    ],
    ids=["lambda", "two lambdas", "cache", "closure", "right settings"],
)
def test_every_kind_of_helper_is_searched(work, helper, line):
    assert helper.split("\n")[line].strip() in marked(work.grade(*with_helper(helper)))["total"]


@pytest.mark.parametrize(
    "helper",
    [
        MEMO + ENTRYWISE,
        "from functools import partial\nsquare = partial(lambda k, x: k * x * x, 4)",
        "def make(k):\n    return lambda x: k * x * x\nsquare = make(4)",
        "def square(x):\n" + "    x = +x\n" * 200 + "    return 4 * x * x",
        "K = 4\ndef square(x):\n    return K * x * x",
        "def square(x, k=4):\n    return k * x * x",
        "def square(x, *, k=4):\n    return k * x * x",
        "K = [1, 4]\ndef square(x):\n    return K[1] * x * x",
        "K = {'scale': (4,)}\ndef square(x):\n    return K['scale'][0] * x * x",
        "K = np.array([4, 4, 4])\ndef square(x):\n    return K * x * x",
        "class A:\n    k = 4\ndef square(x):\n    return A.k * x * x",
        "class A:\n    k = 4\nclass B(A):\n    f = lambda self, x: self.k * x * x\nsquare = B().f",
        "from types import SimpleNamespace as S\nK = S(k=4)\ndef square(x):\n    return K.k * x * x",
        "import dataclasses as d\n@d.dataclass\nclass A:\n    k: int = 4\nsquare = lambda x: A().k * x * x",
        "class A:\n    seen = []\ndef square(x):\n    A.seen.append(x)\n    return len(A.seen) * x * x",
    ],
    ids=[
        "home-made cache",
        "partial",
        "closure",
        "too long",
        "global",
        "default",
        "keyword default",
        "list",
        "dict",
        "array",
        "class attribute",
        "inherited",
        "object",
        "dataclass",
        "shared list",
    ],
)
def test_a_fault_that_no_edit_reaches_is_not_put_on_its_callers(work, helper):
    results = work.grade(*with_helper(helper))
    assert results["total"].status == "failed" and not marked(results)


def test_two_mistakes_each_go_to_their_own_check(work):
    results = work.grade("total += size => total = size", "mean(axis=0) => max(axis=0)")
    assert marked(results) == {
        "total": ["total = size * weight"],
        "centre": ["return total, rows.max(axis=0)"],
    }


SCALED = "total += size * weight => part = size * {}\n        total += {}"


@pytest.mark.parametrize(
    "change",
    [
        "self.count += 1 => self.count += 2",
        SCALED.format("-weight", "part"),
        "total += size * weight => part = np.exp(size * weight)\n        total += part",
        "total = 0.0 => pass",
    ],
    ids=["factor", "sign", "exp or log", "never started"],
)
def test_a_mistake_that_could_as_well_be_on_another_line_gets_none(work, change):
    results = work.grade(change)
    assert any(check.status == "failed" for check in results.values()) and not marked(results)


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ("    dW = dW / N\n => ", "dW = X.T @ G"),
        ("dW = X.T @ G => dW = 0\n    dW = X.T @ margins\n    dW += X.T @ G", "dW = X.T @ margins"),
    ],
    ids=["mean", "stray line"],
)
def test_a_line_that_could_only_make_up_for_it_is_left_out(svm, change, line):
    assert marked(grade(svm, edit(VECTORIZED, change)).checks) == {"vectorized.gradient": [line]}


@pytest.mark.parametrize("missing", ["dW", "dW / len(y)", "dW + 2 * reg * W"])
def test_a_bare_return_is_not_blamed_for_a_missing_step(svm, missing):
    source = reference("svm_loss_naive").partition("    return ")[0]
    source += "    loss = hinge / N + reg * np.sum(W**2)\n"
    source += f"    dW = {missing}\n" * (missing != "dW") + "    return loss, dW"
    checks = grade(svm, source).checks
    assert any(check.status == "failed" for check in checks)
    assert not any("return loss, dW" in lines for lines in marked(checks).values())


def test_what_a_crashing_line_was_meant_to_do_is_not_put_on_another(svm):
    source = edit(
        VECTORIZED, "G = np.zeros((N, C)) => G = margins.clip(0)", "G[margins > 0] = 1 => G[C > W] = 1"
    )
    lines = {each.source for check in grade(svm, source).checks for each in check.suspects}
    assert lines == {"G[C > W] = 1"}


def test_a_check_with_unwritten_work_gets_the_line_of_its_other_mistake(svm):
    source = edit(NAIVE, "loss += reg * => loss +=", "return loss, dW => return loss, np.zeros(W.shape)")
    source = "\n".join(line for line in source.split("\n") if not line.strip().startswith("dW"))
    assert marked(grade(svm, source).checks)["naive.penalty"] == ["loss += (W * W).sum()"]


def test_a_mask_that_cannot_hold_counts_is_pointed_at(svm):
    source = edit(VECTORIZED, "G = np.zeros((N, C)) => G = margins > 0")
    assert marked(grade(svm, source).checks) == {"vectorized.gradient": ["G = margins > 0"]}


def test_a_repair_that_fits_only_the_searchs_own_cases_is_not_given(work):
    (recording,) = work.grader._catalogue.cases(work.grader._assignment.tasks[2])
    answers = {case[-1][1][1]: case[-1][3] for case in wire.read(io.BytesIO(recording.data))}
    results = work.grade(f"digits(number): => digits(number):\n    return {answers}.get(number, 0) + 1")
    assert results["digits"].status == "failed" and not marked(results)


def test_an_endless_loop_is_pointed_at(work):
    results = work.grade("number > 0 => number >= 0")
    assert results["digits"].mistakes == ("time-limit",)
    assert marked(results) == {"digits": ["while number >= 0:"]}


@pytest.mark.parametrize(
    "harm",
    [
        "__import__('ctypes').string_at(0)",
        "sum(range(10**12))",
        "__import__('time').sleep(99)",
        "np.ones(10**10)",
    ],
    ids=["segfault", "hang", "sleep", "memory"],
)
def test_a_candidate_that_ends_the_process_costs_only_itself(work, harm):
    trap = f"total = 0.0 => total = 0.0\n    if isinstance(weight, type(None)) is True:\n        {harm}"
    assert marked(work.grade(trap, "total += size => total = size")) == {"total": ["total = size * weight"]}


def test_a_failure_of_the_search_changes_nothing(work, monkeypatch):
    def fail(*_):
        raise OSError

    before = work.grade("total += size => total = size")
    monkeypatch.setattr(suspects._LineFinder, "find", fail)
    after = work.grade("total += size => total = size")
    assert marked(before) and after == {id: replace(check, suspects=()) for id, check in before.items()}


@pytest.mark.parametrize(
    ("right", "change", "lines"),
    [
        (NAIVE, "loss += margin => loss = margin", {"naive.loss": ["loss = margin"]}),
        (VECTORIZED, "    dW += 2 * reg * W\n => ", {"vectorized.penalty": ["dW = dW / N"]}),
        (TRAIN, "W - learning => W + learning", {"train": ["W = W + learning_rate * dW"]}),
        (GRID, "fit(rate, reg) => fit(reg, rate)", {"grid_search": ["model = fit(reg, rate)"]}),
    ],
    ids=["loss", "missing term", "train", "grid_search"],
)
def test_checks_that_are_no_scenarios_get_lines_and_keep_their_scores(svm, right, change, lines):
    result = grade(svm, edit(right, change))
    assert marked(result.checks) == lines
    with closing(Grader(svm._assignment, search=False)) as plain:
        assert [replace(check, suspects=()) for check in result.checks] == [
            *grade(plain, edit(right, change)).checks
        ]


def test_a_line_of_another_module_has_that_files_name_and_number(svm):
    helper = "# Shared code\n\ndef best(scores):\n    return scores.argmax(1) + 1\n"
    result = grade(svm, "from tools import best\ndef predict(W, X):\n    return best(X @ W)\n", tools=helper)
    found = [(each.place, each.line) for check in result.checks for each in check.suspects]
    assert ("tools.py", 4) in found


def test_silencing_an_exception_is_no_repair(svm):
    source = edit(NAIVE, "dW[:, j] += X[i] => dW[j] += X @ W @ y", "count * X[i] => X[0]")
    assert not marked(grade(svm, source).checks)


def test_the_rubric_decides_which_convention_is_right(svm, tmp_path):
    source = edit(NAIVE, "loss += reg => loss += 0.5 * reg", "    dW += 2 * reg * W\n => ")
    assert marked(grade(svm, source).checks) == {
        "naive.penalty": ["dW = dW / N", "loss += 0.5 * reg * (W * W).sum()"]
    }
    lenient = Judges.with_rubric(tmp_path, "accept_half_penalty = false => accept_half_penalty = true")
    with closing(Grader(lenient.grader._assignment)) as grader:
        assert marked(grade(grader, source).checks) == {"naive.penalty": ["dW = dW / N"]}


def test_two_lines_that_each_follow_an_allowed_convention_are_both_left_out(tmp_path):
    lenient = Judges.with_rubric(tmp_path, "accept_half_penalty = false => accept_half_penalty = true")
    with closing(Grader(lenient.grader._assignment)) as grader:
        checks = grade(grader, edit(NAIVE, "loss += reg => loss += 0.5 * reg")).checks
    assert any(check.status == "failed" for check in checks) and not marked(checks)


def test_a_second_mistake_in_the_same_line_is_not_put_on_another(svm):
    line = "loss = loss / N + 1 + 0.5 * reg * (W * W).sum()"
    source = edit(VECTORIZED, f"loss = loss / N => {line}", "    loss += reg * (W * W).sum()\n => ")
    assert marked(grade(svm, source).checks) == {"vectorized.loss": [line], "vectorized.penalty": [line]}


def test_tensors_are_searched_too(tmp_path):
    pytest.importorskip("torch")
    judges = Judges.with_rubric(tmp_path, 'arrays = "numpy" => arrays = "torch"')
    source = "def l1_penalty(W, reg):\n    loss = reg * W.sum()\n    return loss, reg * W.sign()"
    with closing(Grader(judges.grader._assignment)) as grader:
        assert marked(grade(grader, source).checks) == {"l1_penalty": ["loss = reg * W.sum()"]}


def test_practice_searches_only_where_examples_are_shown(tmp_path):
    with exercise(tmp_path, SOLUTION, CHECKS, rubric=f'reveal = "mistake"\n{RUBRIC}', search=True) as work:
        reports = work.reports("total += size => total = size")
        assert not any(report.search or marked(report.checks) for report in reports)
        assert marked(work.grade("total += size => total = size"))


def test_right_work_imports_none_of_it(tmp_path):
    code = """
import sys
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT
from autograder.grading.grader import Grader
from autograder.intake.files import Upload
from autograder.runner import wire
grader = Grader(Assignment.load(KIT, "assignment1"))
for returned in "argmax(1)", "argmin(1)":
    grader.grade(Upload("svm.py", {"svm.py": f"def predict(W, X): return (X @ W).{returned}".encode()}))
    print(any(name.endswith((".suspects", ".cases")) or ".repair" in name for name in sys.modules))
grader.close()
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["False", "True"]


@pytest.mark.slow
def test_a_saved_notebook_gets_the_grades_cell_and_line(svm, tmp_path):
    for name, content in handout_files(builtin()).items():
        write(tmp_path / name, content)
    wrong = notebook({"predict": "def predict(W, X):\n    # The best class\n    return (X @ W).max(1)"})
    file = write(tmp_path / "assignment1/svm.ipynb", wrong)
    number = wrong["cells"].index(cell(wrong, "predict_code")) + 1
    for result in svm.grade(read_upload(file))[0], grade_saved(file.parent):
        found = [(each.place, each.line) for check in result.checks for each in check.suspects]
        assert found == [(f"cell {number}", 3)]


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_a_function_split_over_cells_gets_the_line_of_the_cell_that_has_it(svm, tmp_path, end):
    wrong = notebook({"predict": f"def predict(W, X):\n    scores = X @ W{end}"})
    number = wrong["cells"].index(cell(wrong, "predict_code")) + 1
    wrong["cells"].insert(number, nbformat.v4.new_code_cell("    # The best class\n    return scores.max(1)"))
    result, _ = svm.grade(read_upload(write(tmp_path / "svm.ipynb", wrong)))
    found = [(each.place, each.line) for check in result.checks for each in check.suspects]
    assert found == [(f"cell {number + 1}", 2)]


@pytest.mark.slow
def test_a_kernel_shows_the_verdict_first_and_is_left_as_it_was(tmp_path):
    for name, content in handout_files(builtin()).items():
        write(tmp_path / name, content)
    folder = tmp_path / "assignment1"
    write(folder / "tools.py", "def scores(W, X):\n    return X @ W\n")
    cells = [
        "from autograder.practice import check\nfrom tools import scores\ncalls = []",
        "def predict(W, X):\n    calls.append(1)\n    return scores(W, X).max(1)",
        "report = check(predict)\nbefore = len(calls), predict.__code__",
        "report",
        "assert before == (len(calls), predict.__code__) and 'max(1)' in report.checks[0].suspects[0].source",
    ]
    run = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    shown = []

    class Client(NotebookClient):
        def process_message(self, message, *more):
            if "display_data" in message["msg_type"]:
                shown.append((message["msg_type"], message["content"]["data"]))
            return super().process_message(message, *more)

    Client(run, resources={"metadata": {"path": folder}}).execute()
    (first, verdict), (second, pointed) = shown
    assert (first, second) == ("display_data", "update_display_data")
    assert len(run.cells[3].outputs) == 1
    for kind in "text/plain", "text/html":
        assert "In[2]" not in verdict[kind] and "In[2]" in pointed[kind] and ".max(1)" in pointed[kind]
    assert "argmax" not in json.dumps(run)  # the edit
