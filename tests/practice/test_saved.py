"""`check_saved()`, in the handout, where there is no reference."""

import re
import zipfile

import pytest
from assignment1.students import PREDICT, VECTORIZED, edit, failures
from support import cell, code, markdown, notebook, snapshot, write

from autograder.intake.files import read_upload
from autograder.practice import check_saved
from autograder.practice.report import NotPassed
from autograder.practice.saved import grade_saved

WITH_HELPER = "from helpers import scores" + edit(PREDICT, "X @ W => scores(W, X)")
HELPER = "import numpy as np\n\n\ndef scores(W, X):  # mine\n    return X @ W * np.loadtxt('data/gain.txt')\n"


@pytest.fixture
def saving(folder):
    def save(content):
        write(folder / "svm.ipynb", content)
        return check_saved()

    return save


@pytest.fixture
def with_helper(folder):
    write(folder / "helpers.py", HELPER)
    write(folder / "data/gain.txt", "1")
    write(folder / "unrelated.py", "print(1)")
    return notebook({"predict": WITH_HELPER})


def handed_in(report, folder):
    return folder / re.search(r"Hand in `(.+?)`", repr(report))[1]


def statuses(checks):
    return {check.id: check.status for check in checks}


def test_a_solved_notebook_passes_and_is_told_what_is_not_covered(saving):
    report = saving(notebook())
    assert report.passed
    assert "20 of 20" in repr(report) and "6 points for written answers" in repr(report)
    assert "No written answer" not in repr(report)


def test_the_untouched_notebook_earns_nothing(saving):
    report = saving(notebook(solved=False))
    assert {check.status for check in report.checks} == {"not-attempted"}
    assert "0 of 20" in repr(
        report
    ) and "No written answer was found for Question 1: the derivation; Question 2" in repr(report)


def test_a_variable_that_lives_only_in_the_kernel_is_found(saving):
    source = "bias = lesson.no_such_thing()\n" + edit(PREDICT, "X @ W => X @ W + bias")
    assert failures(saving(notebook({"predict": source})).checks) == {"predict": {"notebook-variable"}}


def test_a_function_that_ends_its_process_costs_only_itself(saving):
    source = "import os\n" + edit(PREDICT, "s = X @ W => os._exit(0)")
    assert "19 of 20" in repr(saving(notebook({"predict": source})))


def test_a_damaged_file_is_reported(saving):
    report = saving('{"cells": [')
    assert not report.passed and "could not read" in repr(report)


def test_nbgraders_own_grading_is_refused(saving, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(NotPassed):
        saving(notebook())


def test_one_file_is_handed_in_as_it_is(saving, folder):
    assert handed_in(saving(notebook()), folder).name == "svm.ipynb"
    assert not list(folder.glob("*.zip"))


def test_several_files_are_packed_and_the_zip_earns_what_was_promised(saving, folder, with_helper, grader):
    write(folder / "my proof.png", b"picture")
    cell(with_helper, "derivation")["source"] = "![](my%20proof.png)"
    report = saving(with_helper)
    packed = handed_in(report, folder)
    with zipfile.ZipFile(packed) as archive:
        assert archive.namelist() == ["svm.ipynb", "data/gain.txt", "helpers.py", "my proof.png"]
        assert archive.read("helpers.py").decode() == HELPER
    assert "20 of 20" in repr(report) and grader.grade(read_upload(packed))[0].score == 20


def test_only_its_own_unchanged_zip_is_ever_replaced_or_removed(saving, folder, with_helper):
    theirs = write(folder / "svm-hand-in.zip", b"the student's")
    first = handed_in(saving(with_helper), folder)
    assert handed_in(saving(with_helper), folder) == first != theirs
    with zipfile.ZipFile(first, "a") as archive:
        archive.writestr("notes.txt", "added by the student")
    changed = first.read_bytes()
    second = handed_in(saving(with_helper), folder)
    assert second not in (first, theirs)
    saving(notebook())
    assert (theirs.read_bytes(), first.read_bytes(), second.exists()) == (b"the student's", changed, False)


def test_pytest_writes_no_zip(folder, with_helper):
    write(folder / "svm.ipynb", with_helper)
    before = snapshot(folder).keys()
    assert grade_saved(folder).score == 20
    assert not [name for name in snapshot(folder).keys() - before if "__pycache__" not in name]


def test_a_fuller_backup_is_named_and_not_scored(saving, folder):
    write(folder / "svm-Copy1.ipynb", notebook())
    report = saving(notebook({"predict": "def predict(W, X):\n    raise NotImplementedError"}))
    assert "`svm.ipynb` as last saved: 19 of 20" in repr(report)
    assert "`svm-Copy1.ipynb` holds other work (predict)" in repr(report)
    other = check_saved("svm-Copy1.ipynb")
    assert "20 of 20" in repr(other) and handed_in(other, folder).name == "svm-Copy1.ipynb"


def test_a_backup_with_nothing_else_in_it_goes_unmentioned(saving, folder):
    write(folder / "svm-Copy1.ipynb", notebook())
    write(folder / "blank.ipynb", notebook(solved=False))
    assert not saving(notebook()).warnings


def test_a_renamed_notebook_is_scored_under_its_new_name(folder):
    (folder / "svm.ipynb").unlink()
    write(folder / "ada.ipynb", notebook())
    report = check_saved()
    assert "20 of 20" in repr(report) and handed_in(report, folder).name == "ada.ipynb"


def test_scratch_is_no_answer_and_the_markers_notes_are_not_shown(saving, folder, grader):
    saved = notebook()
    saved["cells"].remove(cell(saved, "predict"))
    cell(saved, "kinks")["source"] = "YOUR ANSWER HERE"
    saved["cells"].insert(saved["cells"].index(cell(saved, "kinks")) + 1, code("# scratch"))
    cell(saved, "indexing")["source"] = "YOUR ANSWER HERE"
    saved["cells"].insert(0, markdown("My answers are further down."))
    shown = repr(saving(saved))
    notes = grader.grade(read_upload(folder / "svm.ipynb"))[0].notes
    assert len(notes) > 1 and not [note for note in notes if note in shown]
    assert "found for Question 2: kinks; Question 3: two kinds of indexing." in shown


def test_a_mistake_on_the_timed_batch_alone_is_found(saving):
    source = edit(VECTORIZED, "dW / N => dW / N * (1 + 0.01 * (N == 500))")
    report = saving(notebook({"svm_loss_vectorized": source}))
    assert failures(report.checks) == {"speed": {"wrong-when-timed"}}


def test_an_undecided_speed_is_not_counted(saving, folder, monkeypatch):
    monkeypatch.setattr("autograder.practice.speed.CLEARLY_FAST", float("nan"))
    shown = repr(saving(notebook()))
    assert "18 of the 18 automatic points that were judged. Undecided: 2 more." in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "open({outside!r}).read()",
        "open({inside!r}).read()",
        "open({outside!r} + '.log', 'w')",
        "import subprocess, sys; subprocess.run([sys.executable, '-V'])",
        "import multiprocessing; multiprocessing.get_context('spawn').Pool(1).close()",
        "import multiprocessing; multiprocessing.Lock()",
        "import os, shutil; shutil.copy(shutil.__file__, 'copied.txt')",
        "import socket; socket.socket().close()",
        "import os; os.makedirs('plots', exist_ok=True)",
        "import yaml; yaml.safe_load('1')",
    ],
)
def test_what_the_grader_refuses_is_not_promised(saving, folder, grader, tmp_path, line):
    outside, inside = write(tmp_path / "one.txt", "1"), write(folder / "two.txt", "2")
    line = line.format(outside=str(outside), inside=str(inside))
    report = saving(notebook({"predict": edit(PREDICT, f"s = X @ W => {line}; s = X @ W")}))
    result, _ = grader.grade(read_upload(handed_in(report, folder)))
    assert failures(report.checks).keys() == {"predict"}
    assert statuses(report.checks) == statuses(result.checks)


@pytest.mark.parametrize(
    "line",
    [
        "from multiprocessing.pool import ThreadPool\n    with ThreadPool() as p: s = p.apply(X.dot, [W])",
        "from multiprocessing.dummy import Pool; p = Pool(2); (s,) = p.map(X.dot, [W]); p.close(); p.join()",
        "import shutil; shutil.copyfile(shutil.__file__, 'copied.txt'); s = X @ W",
    ],
)
def test_what_needs_no_other_process_earns_its_points(saving, folder, grader, line):
    report = saving(notebook({"predict": edit(PREDICT, f"s = X @ W => {line}")}))
    assert "20 of 20" in repr(report)
    assert grader.grade(read_upload(handed_in(report, folder)))[0].score == 20


def test_time_off_the_processor_is_not_counted_as_work(saving, folder):
    rubric = folder / "rubric.toml"
    rubric.write_text(edit(rubric.read_text(), "cpu_seconds = 5 => cpu_seconds = 0.5"))
    pause = "import time\nwaited = []" + edit(
        PREDICT, "s = X @ W => waited or (waited.append(1), time.sleep(1.5)); s = X @ W"
    )
    assert saving(notebook({"predict": pause})).passed


@pytest.mark.slow
@pytest.mark.parametrize(("busy", "status"), [(True, "undecided"), (False, "failed")])
def test_without_a_cpu_clock_a_busy_machine_gives_no_verdict_on_time(
    saving, folder, monkeypatch, busy, status
):
    monkeypatch.setattr("autograder.practice.saved.HAS_CPU_CLOCK", False)
    monkeypatch.setattr("autograder.practice.saved.is_busy", lambda: busy)
    rubric = folder / "rubric.toml"
    rubric.write_text(edit(rubric.read_text(), "cpu_seconds = 5 => cpu_seconds = 1"))
    report = saving(notebook({"predict": edit(PREDICT, "s = X @ W => while True: pass")}))
    assert statuses(report.checks)["predict"] == status
