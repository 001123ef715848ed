import json
import os
import shutil
import subprocess

import pytest
from support import BIN, CASES, UNTIMED, notebook, run, write

from autograder.cli import main
from autograder.grading.loading.kit import KIT
from autograder.grading.pool import Options, run_job
from autograder.grading.workers.job import CheckJob
from autograder.results import Result


def grade(folder, *args, status=0):
    done = run(
        "autograder", "grade", *UNTIMED, *args, "--json", folder / "out.json", cwd=folder, status=status
    )
    return done, json.loads((folder / "out.json").read_text())["submissions"] if status != 2 else None


def test_results_keep_their_order_and_an_unreadable_one_stops_nobody(tmp_path):
    write(tmp_path / "z/svm.ipynb", notebook())
    write(tmp_path / "cut.ipynb", "{")
    done, records = grade(tmp_path, "z", "cut.ipynb", CASES / "loss_counts_true_class.py", status=1)
    assert [(record["status"], record["score"]) for record in records] == [
        ("graded", 20),
        ("unreadable", None),
        ("graded", 4),
    ]
    assert [Result.from_dict(record).to_dict()["score"] for record in records] == [20, None, 4]
    assert "true-class-in-loss, 5 of 6 functions not attempted" in done.stdout
    assert "\033" not in done.stdout and done.stderr == ""


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["--fail-under", "20"], 0),
        (["--fail-under", "20.1"], 1),
        (["--fail-under", "101"], 2),
        (["--jobs", "0"], 2),
        (["missing.ipynb"], 2),
        (["--assignment", "nothing"], 2),
    ],
)
def test_exit_codes(tmp_path, args, status):
    grade(tmp_path, CASES / "loss_counts_true_class.py", *args, status=status)


def test_unconfined_gives_the_same_verdicts_and_says_so(tmp_path):
    paths = write(tmp_path / "svm.ipynb", notebook()), CASES / "two_mistakes.py"
    (_, confined), (done, unconfined) = grade(tmp_path, *paths), grade(tmp_path, *paths, "--unconfined")
    assert [record["checks"] for record in confined] == [record["checks"] for record in unconfined]
    assert (confined[0]["confinement"], unconfined[0]["confinement"]) == ("landlock", "none")
    assert "unconfined" in done.stdout


def test_nothing_is_loaded_from_the_working_directory(tmp_path):
    planted = "open('ran', 'w')\nTASKS = []"
    for name in "assignment1/checks/__init__.py", "solutions/svm.py", "numpy.py", "autograder/__init__.py":
        write(tmp_path / name, planted)
    shutil.copy(KIT / "assignment1/rubric.toml", tmp_path / "assignment1")
    write(tmp_path / "assignment1/svm.ipynb", notebook(solved=False))
    assert grade(tmp_path, ".")[1][0]["score"] == 0
    write(tmp_path / "nbgrader_config.py", planted)
    assert "--course" in grade(tmp_path, ".", status=2)[0].stderr
    assert not (tmp_path / "ran").exists()


def test_a_broken_check_is_the_graders_error_and_no_zero(tmp_path):
    for name in "assignment1", "solutions":
        shutil.copytree(KIT / name, tmp_path / name)
    with (tmp_path / "solutions/svm.py").open("a") as file:
        file.write("\ndef predict(W, X):\n    return 1 / 0\n")
    _, (record,) = grade(tmp_path, KIT / "solutions/svm.py", "--course", ".", status=3)
    assert (record["status"], record["score"], record["checks"]) == ("grader-error", None, [])


def end_the_worker(assignment, submission, result):
    if submission.name == "loss_counts_true_class.py":
        os._exit(1)


def test_a_worker_that_dies_loses_only_the_submission_that_killed_it(assignment):
    paths = (
        [CASES / "right_naive.py"] * 3
        + [CASES / "loss_counts_true_class.py"]
        + [CASES / "right_naive.py"] * 5
    )
    results = sorted(run_job(CheckJob(assignment, render=end_the_worker), paths, Options(jobs=2)))
    assert [result.score for _, result, _ in results] == [6, 6, 6, None, 6, 6, 6, 6, 6]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_that_nobody_reads_ends_quietly_with_the_files_written(tmp_path, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as output:
        done = subprocess.run(
            [BIN / "autograder", "grade", CASES / "two_mistakes.py", "--json", tmp_path / "out.json"],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=output,
            stderr=subprocess.PIPE,
            check=False,
        )
    assert (done.returncode, done.stderr) == (141, b"")
    assert json.loads((tmp_path / "out.json").read_text())["submissions"][0]["status"] == "graded"


def test_any_other_broken_pipe_is_reported(monkeypatch, capsys):
    def broken(args):
        raise BrokenPipeError("a worker's pipe")

    monkeypatch.setattr("autograder.commands.grade.run", broken)
    assert main(["grade", "svm.ipynb"]) == 3
    assert "a worker's pipe" in capsys.readouterr().err
