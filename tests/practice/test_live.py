"""`check(...)` as a student meets it."""

import sys
from contextlib import chdir
from html.parser import HTMLParser

import nbformat
import pytest
from assignment1.students import NAIVE, PREDICT, VECTORIZED, Judges, edit, failures
from nbclient import NotebookClient

from autograder.errors import UsageError
from autograder.grading.speed.race import timed
from autograder.practice import check
from autograder.practice.report import NotPassed

WRONG = edit(PREDICT, "argmax(1) => argmax(0)")


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    return Judges.with_rubric(tmp_path_factory.mktemp("student"))


def parsed(html):
    tags, text = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(html)
    return tags, "".join(text)


def test_html_shows_a_students_text_and_does_not_obey_it(student):
    markup = "<script>alert(1)</script> `<img src=x>` </pre>"
    report = student.report(edit(PREDICT, f"s = X @ W => raise ValueError({markup!r})"))
    tags, text = parsed(report._repr_html_())
    assert not tags & {"script", "img"}
    assert text.count(markup) == 2  # in the quoted line, and in the error


def test_a_wrong_gradient_is_drawn_in_html_and_in_text(student):
    report = student.report(edit(VECTORIZED, "-G.sum(1) => -1"))
    tags, text = parsed(report._repr_html_())
    assert "table" in tags and "updated once" in text
    assert "updated once" in repr(report) and "yours" in repr(report)
    assert not report.passed


@pytest.mark.parametrize(
    ("error", "words"), [("NotImplementedError", "not finished"), ("KeyError", "raised")]
)
def test_what_holds_for_every_check_is_said_once(student, error, words):
    report = student.report(edit(VECTORIZED, f"s = X @ W => raise {error}"))
    assert repr(report).count(words) == report._repr_html_().count(words) == 1


def test_exit_ends_the_call_and_not_the_notebook(student):
    checks = student.practice("import sys" + edit(PREDICT, "s = X @ W => sys.exit(3)"))
    assert failures(checks) == {"predict": {"exit"}}


def test_prints_are_cut_short(student, capsys):
    assert student.report(edit(NAIVE, "count = 0 => count = 0; print('x' * 500)")).passed
    printed = capsys.readouterr().out
    assert printed.endswith("[...]\n") and len(printed) < 2100


def test_prints_survive_an_interruption(student, capsys):
    with pytest.raises(KeyboardInterrupt):
        student.report(edit(PREDICT, "s = X @ W => print('so far'); raise KeyboardInterrupt"))
    assert "so far" in capsys.readouterr().out


def test_each_warning_is_shown_once_with_its_line(student, capsys):
    source = edit(PREDICT, "s = X @ W => s = X @ W; np.ones(1) / 0; warnings.warn('careful')")
    assert student.report("import warnings" + source).passed
    shown = capsys.readouterr().err
    assert shown.count("student.py, line 4: RuntimeWarning: divide by zero") == 1
    assert shown.count("UserWarning: careful") == 1


@pytest.mark.parametrize(
    ("speedup", "busy", "status"),
    [(9, True, "passed"), (2.5, False, "undecided"), (0.5, False, "failed"), (0.5, True, "undecided")],
)
def test_speed_has_a_verdict_only_if_it_is_clear(student, monkeypatch, speedup, busy, status):
    monkeypatch.setattr("autograder.linear.speed._double_loop", lambda arrays, args: 100 * speedup)
    monkeypatch.setattr("autograder.linear.speed.timed", lambda *call: (100, timed(*call)[1]))
    monkeypatch.setattr("autograder.practice.speed.is_busy", lambda: busy)
    report = student.report(VECTORIZED)
    assert (report.checks[-1].status, report.checks[-1].score) == (status, 2 if status == "passed" else 0)
    assert report.passed == (status != "failed")
    assert ("?/2" in repr(report)) == ("?/2" in report._repr_html_()) == (status == "undecided")


@pytest.mark.parametrize("part", ["loss", "dW"])
def test_speed_is_not_promised_to_code_that_is_wrong_only_on_the_timed_batch(student, part):
    source = edit(VECTORIZED, f"{part} / N => {part} / N * (1 + 0.01 * (N == 500))")
    assert student.both(source) == {"speed": {"wrong-when-timed"}}


@pytest.mark.parametrize("folder", [sys.prefix, "/home/ada/checks"])
def test_a_students_file_is_theirs_wherever_it_lies(student, folder):
    names = {}
    source = "import numpy as np" + edit(VECTORIZED, "X @ W => np.array([x @ W for x in X])")
    exec(compile(source, f"{folder}/mine.py", "exec"), names)
    with chdir(student.root / "assignment1"):
        speed = check(names["svm_loss_vectorized"]).checks[-1]
    assert speed.mistakes == ("python-loop",)
    assert "mine.py, line 5" in speed.diagnosis


def test_check_says_what_it_takes(student, tmp_path):
    with chdir(student.root / "assignment1"):
        with pytest.raises(UsageError, match="svm_loss_naive"):
            check((1.0, None))
        assert check(lambda W, X: (X @ W).argmax(1), "predict").passed
    with chdir(tmp_path), pytest.raises(UsageError, match="not the assignment's folder"):
        check(len)


def test_a_function_is_checked_under_the_name_that_holds_it(student):
    source = f"import functools\ndef svm_loss_naive (): pass\n@functools.wraps(svm_loss_naive){VECTORIZED}"
    assert {check.function for check in student.practice(source)} == {"svm_loss_vectorized"}


def test_nbgraders_own_grading_is_refused(student, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(NotPassed, match="award no points"):
        student.report(PREDICT)


def test_a_failure_raises_under_nbgrader_validate(student, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    assert student.report(PREDICT).passed
    with pytest.raises(NotPassed, match="axis"):
        student.report(WRONG)


def test_an_error_below_a_failed_check_says_what_to_do_until_the_check_passes(student):
    wrong, right = edit(PREDICT, "X @ W => W @ X"), edit(PREDICT)
    cells = ["from autograder.practice import check", wrong, "check(predict);", "1 // 0"]
    cells += ["1", right, "check(predict);", "1 // 0"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in cells])
    folder = {"metadata": {"path": student.root / "assignment1"}}
    NotebookClient(notebook, allow_errors=True, resources=folder).execute()
    reminded = [n for n, cell in enumerate(notebook.cells) if "may come from predict" in str(cell.outputs)]
    assert reminded == [3]


def test_a_kernel_shows_html_and_names_the_cell(student):
    cells = ["from autograder.practice import check", edit(PREDICT, "X @ W => W @ X"), "check(predict)"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in cells])
    NotebookClient(notebook, resources={"metadata": {"path": student.root / "assignment1"}}).execute()
    (output,) = notebook.cells[-1].outputs
    assert "cell In[2], line 2: s = W @ X" in parsed(output.data["text/html"])[1]
