"""Whatever passes `check` in a real kernel passes the grade, unless `check` warned.

HABIT_SEEDS=100:400 runs other seeds than the first few.
"""

import os
from collections import Counter

import pytest
from jupyter_client.manager import run_kernel
from practice import habits
from support import builtin, copy_course, write

from autograder.intake.files import read_upload
from autograder.practice import hand_in

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("HABIT_SEEDS", "0:10").split(":")))


def play(session, folder):
    """Run a session in a new kernel. Gives each check's function, and what it showed."""
    write(folder / "svm.ipynb", session.saved)
    shown = []

    def keep(message):
        if message["msg_type"] in ("execute_result", "display_data", "error"):
            shown[-1][1] = message["content"].get("data", {}).get("text/plain") or str(message["content"])

    with run_kernel(cwd=str(folder)) as kernel:
        for kind, text, *content in session.steps:
            if kind == "write":
                write(folder / text, *content)
            elif kind == "run":
                kernel.execute_interactive(text, output_hook=id, stop_on_error=False, timeout=120)
            else:
                shown.append([text, ""])
                kernel.execute_interactive(
                    f"check({text})", output_hook=keep, stop_on_error=False, timeout=120
                )
    return shown


def compare(session, folder, grader):
    """For each check that passed: its function, whether it warned, and whether the grade passed it too."""
    shown = play(session, folder)
    result, _ = grader.grade(read_upload(hand_in.choose(folder, builtin().template).deliver()))
    assert result.status == "graded", result.error
    for function, text in shown:
        assert text.startswith(("passed", "failed", "not-attempted")), text
        if not any(line.startswith(("failed", "blocked", "not-attempted")) for line in text.split("\n")):
            graded = all(check.status == "passed" for check in result.checks if check.function == function)
            yield function, "Warning:" in text or "Not saved" in text, graded, text


def test_check_warns_of_every_loss_and_of_little_else(untimed_handout, tmp_path, grader):
    counts, unwarned = Counter(), []
    for seed in SEEDS:
        folder = copy_course(untimed_handout, tmp_path / str(seed)) / "assignment1"
        for function, warned, graded, text in compare(habits.draw(seed), folder, grader):
            counts["warned" if warned else "silent", "kept" if graded else "lost"] += 1
            if warned == graded:
                print(
                    seed, function, "needless:" if warned else "UNWARNED:", text.partition("Warning")[2][:150]
                )
            if not warned and not graded:
                unwarned.append((seed, function))
    print(dict(counts))
    assert unwarned == []
    assert counts["silent", "kept"] >= 4 * len(SEEDS)
    assert counts["warned", "lost"] > 0
    assert counts["warned", "kept"] <= 0.1 * counts["silent", "kept"]


@pytest.mark.parametrize(
    ("table", "warns"), [(habits.SOUND, False), (habits.RISKY, True)], ids=["sound", "risky"]
)
def test_each_habit_alone(folder, table, warns):
    session = habits.Session(habits.notebook(solved=False))
    cells = session.saved["cells"]
    session.steps = habits.draw(0).steps[:3]
    check = habits.cell(session.saved, "predict")
    # One kernel serves them all, so the saved notebook is written anew before each check.
    for number, (setup, expression) in enumerate(table):
        words = {"n": f"name{number}", "v": 3, "m": f"mod{number}"}
        function = (
            habits.FUNCTIONS["predict"].strip().replace("ONE", f"round({expression} / 3)".format(**words))
        )
        session.add(f"{setup.format(**words)}\n---\n{function}", before=check)
        session.steps += [
            ("write", "svm.ipynb", session.saved | {"cells": list(cells)}),
            ("check", "predict"),
        ]
        del cells[cells.index(check) - 1]
    reports = [text for _, text in play(session, folder)]
    pairs = zip(table, reports, strict=True)
    odd = [
        f"{habit}\n{text}"
        for habit, text in pairs
        if not text.startswith("passed") or ("Warning" in text) != warns
    ]
    assert not odd, "\n".join(odd)


def test_a_warning_names_what_is_lacking_and_unsaved_work_gets_only_a_reminder(folder):
    session = habits.Session(habits.notebook(solved=False), steps=habits.draw(0).steps[:3])
    check = habits.cell(session.saved, "predict")
    write(folder / "lesson.py", (folder / "lesson.py").read_text() + "\nMINE = 1\n")
    function = habits.FUNCTIONS["predict"].strip()
    session.add(f"UNSAVED\n{function.replace('ONE', '1')}", before=check)
    session.steps.append(("check", "predict"))
    session.add("UNSAVED\ngone = 1\n---\nimport yaml", before=check)
    session.add(function.replace("ONE", "gone * X_train.ndim / 2 * yaml.safe_load('1') * lesson.MINE"), check)
    session.steps.append(("check", "predict"))
    (_, unsaved), (_, leaning) = play(session, folder)
    assert "Not saved yet: `predict`" in unsaved and "Warning" not in unsaved
    assert [
        name for name in ("gone", "X_train", "yaml", "lesson.py") if f"needs `{name}`" not in leaning
    ] == []
