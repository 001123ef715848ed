"""An author's slip is reported at release with its file and line, and leaves no student unscored."""

import re
from contextlib import closing

import pytest
from grading.exercise import write_exercise

from autograder.errors import UsageError
from autograder.grading.grader import Grader
from autograder.grading.review.assignment import review
from autograder.intake.files import Upload

SOLUTION = "import random\n\n\ndef half(x):\n    return x / 2\n"
CHECKS = '@check("half")\ndef half(trial):\n    %s\n\nTASKS = [Task("half", [half]%s)]\n'
PLAIN = 'yield "half", trial.code.half(trial.rng.normal(size=4))'


def slip(root, body=PLAIN, solution=SOLUTION, more="", **files):
    with pytest.raises(UsageError) as raised:
        review(write_exercise(root, solution, CHECKS % (body, more), **files))
    return str(raised.value)


def grade(assignment, source):
    with closing(Grader(assignment)) as grader:
        return grader.grade(Upload("work.py", {"work.py": source.encode()}))[0]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("yield trial.code.half(1)", "a check yields a label and a value"),
        ('yield "half", trial.code.halve(1)', "name 'halve' is not defined"),
        ('yield "half", trial.code.half("text")', "TypeError: unsupported operand"),
        ('yield "half", trial.code.half(object())', "cannot be passed"),
        ('yield "half", trial.code.half', "holds a function, which cannot be compared"),
        ('yield "half", trial.code.half(np.random.rand())', "differs from one run to the next"),
        ('yield "half", trial.code.half(1) + missing', "NameError"),
        ('trial.forbid("numpy.nothing"); yield "half", trial.code.half(1)', "nothing"),
        ('yield "half", trial.code.half(trial.file("absent.csv"))', "absent.csv"),
    ],
)
def test_a_slip_in_a_check(tmp_path, body, words):
    message = slip(tmp_path, body)
    assert words in message and "__init__.py, line 5" in message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("trial.code.half(1); trial.unchanged()", "yields nothing"),
        ("return trial.code.half(1)", "it returns a value"),
        (f'{PLAIN}; trial.unchanged("X")', "no such parameter"),
        (f"trial.unchanged(); {PLAIN}", "put it after the calls"),
        (f'{PLAIN}; trial.forbid("sum")', "put it before the calls"),
        ('yield "third", trial.code._third(1)', "reads `_third`, which the notebook never mentions"),
        ('yield "error", trial.error(trial.code.half, 1, 2)', "in a way that it does not take"),
        ('yield "out", trial.code.half(1)', "right code may have another cache"),
    ],
)
def test_a_check_that_would_pass_wrong_code_or_fail_right_code(tmp_path, body, words):
    solution = f"{SOLUTION}\n\ndef _third(x):\n    return x / 3\n"
    if "cache" in words:
        solution = solution.replace("    return x / 2", '    "Half, and a cache."\n    return x / 2, (x,)')
    message = slip(tmp_path, body, solution)
    assert words in message and re.search(r"__init__.py, line [345]", message)


def test_a_slip_in_the_solution_gives_both_lines(tmp_path):
    message = slip(tmp_path, solution=SOLUTION.replace("x / 2", "x.half"))
    assert "(work.py, line 5)" in message and "__init__.py, line 5" in message


def test_a_check_that_never_ends(tmp_path, monkeypatch):
    monkeypatch.setattr("autograder.grading.trials.keys.MIN_SECONDS", 0.2)
    body = 'yield "half", next(x for x in iter(int, 1) if x)'
    message = slip(tmp_path, body, rubric="limits.cpu_seconds = 0.1")
    assert "ran for more than" in message and "__init__.py, line 5" in message


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (
            'say = "No."\nreplace = "x / 3"\nwith = "x"',
            "replaces 'x / 3', which no statement of work.py holds",
        ),
        ('say = "No."\nreplace = "x / 2"\nwith = "x * 0.5"', "changes nothing that a check yields"),
        ('say = "No."\nreplace = "x / 2"\nwith = "x /"', "breaks the solution: SyntaxError"),
        ('say = "No."\nreplace = "x / 2"\nwith = "y"', "NameError: name 'y'"),
        ('say = "No."\nreplace = "x / 2"\nwith = "x * x"', "cannot tell second from first (line 1)"),
        ('say = "No."\nreplace = "x / 2"\nwith = "x"\nchecks = "whole"', "is for no check"),
        ('say = "No."\nreplace = "x / 2"', "has no `with`"),
        ('says = "No."\nreplace = "x / 2"\nwith = "x"', "unknown key says"),
    ],
)
def test_a_slip_among_the_mistakes(tmp_path, entry, words):
    mistakes = f'[first]\nsay = "Squared."\nreplace = "x / 2"\nwith = "x ** 2"\n\n[second]\n{entry}\n'
    message = slip(tmp_path, mistakes=mistakes)
    assert words in message and "work_mistakes.toml, line 6" in message


def test_an_edit_that_no_longer_applies_costs_no_student_a_grade(tmp_path):
    mistakes = (
        '[gone]\nsay = "No."\nreplace = "x / 3"\nwith = "x"\n[bad]\nsay = "No."\nreplace = "2"\nwith = "("'
    )
    assignment = write_exercise(tmp_path, SOLUTION, CHECKS % (PLAIN, ""), mistakes=mistakes)
    assert grade(assignment, "def half(x): return x + 1").score == 0


@pytest.mark.parametrize(
    ("key", "words"), [("scael", "did you mean scale?"), ("exception", "stops a check before its end")]
)
def test_a_cost_that_could_not_be_fair_is_refused(tmp_path, key, words):
    message = slip(tmp_path, rubric=f"[costs]\n{key} = 1")
    assert words in message and "rubric.toml, line 3" in message


def test_a_solution_that_fails_on_rare_draws_leaves_no_student_unscored(tmp_path):
    body = 'yield "half", trial.code.half(4) + 0 // int(trial.key.seed == 0 or trial.rng.random() < 0.3)'
    assignment = write_exercise(tmp_path, SOLUTION, CHECKS % (body, ""))
    assert {grade(assignment, f"{SOLUTION}draw = {n}").score for n in range(8)} == {2}


def test_a_missing_key_fails_the_student_in_a_check_with_problems_too(tmp_path):
    body = 'assert trial.answer("one")["half"] == trial.expected("one")["half"], "It is not half."'
    checks = CHECKS % (body, ', {"one": lambda rng, _: (4,)}')
    assignment = write_exercise(tmp_path, 'def half(x):\n    return {"half": x / 2}', checks)
    for source, words in ("{}", "has no key 'half'"), ("{'half': 1}", "It is not half."):
        (check,) = grade(assignment, f"def half(x): return {source}").checks
        assert check.status == "failed" and words in check.message


def test_a_fair_rule_that_never_holds_is_reported(tmp_path):
    checks = 'TASKS = [loss_task("half", "half", Loss(fair=lambda scores, y: False))]'
    with pytest.raises(UsageError, match=r"met `fair` and `telling` \(.*__init__.py, line 3\)"):
        review(write_exercise(tmp_path, "def half(W, X, y, reg):\n    return 1.0, W", checks))
