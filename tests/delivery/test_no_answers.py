"""What a handout may hold: nothing in it computes or spells out an answer."""

import ast
import gzip
import re
from pathlib import PurePosixPath

import pytest

from autograder.course.handout import handout_files
from autograder.course.notebooks import model_answers
from autograder.grading.assignment import Assignment
from autograder.grading.kit import KIT, builtin_assignments, solution_folders
from autograder.intake.template import squeeze

OURS = "practice.bin", "test_practice.py", "requirements.txt", "rubric.toml"
PACKAGES = {
    "authoring",
    "cifar10",
    "grading",
    "intake",
    "lesson",
    "linear",
    "outputs",
    "practice",
    "repair",
    "runner",
}
# The steps that the exercises ask for, however the variables are named.
STEPS = {
    "the true classes' scores": r"arange\((len\(y\)|N)\), y|take_along_axis",
    "the hinge": r"maximum\(0, *[a-z]+ *[-+]",
    "the gradient as a product": r"\b(X|images)\.T @ (G|weights)",
    "the best class": r"\.argmax\((1|axis|dim)|scores\S*\.arg(max|min)\(",
    "the L1 penalty": r"sign\([WA]|abs\(W\)\.sum|sum\(abs\(W",
    "the stable scores": r"\b(s|scores) -=? (s|scores)\.max\(",
}


@pytest.fixture(scope="module", params=builtin_assignments())
def shipped(request):
    assignment = Assignment.load(KIT, request.param)
    files = handout_files(assignment)
    texts = {
        name: (gzip.decompress(data) if name.endswith(".bin") else data).decode("latin-1")
        for name, data in files.items()
        if not name.endswith(".npz")
    }
    return assignment, texts


def test_only_these_kinds_of_file_ship(shipped):
    assignment, texts = shipped
    own = {*OURS, assignment.notebook.name, *assignment.rubric.handout}
    for name in texts:
        match PurePosixPath(name).parts:
            case (assignment.name, "autograder", package, _, *_):
                assert package in PACKAGES and name.endswith(".py")
            case (assignment.name, "autograder" | "checks", _):
                assert name.endswith(".py")
            case (assignment.name, file):
                assert file in own
            case _:
                assert name == "datasets/README.md" or name.startswith(".github/workflows/practice-")


def test_no_step_of_a_solution_ships(shipped):
    _, texts = shipped
    found = [
        (name, step) for name, text in texts.items() for step, sign in STEPS.items() if re.search(sign, text)
    ]
    assert found == []


def test_the_signs_of_those_steps_are_found_in_the_solutions():
    solutions = "".join(file.read_text() for each in solution_folders(KIT) for file in each.glob("*.py"))
    assert [step for step, sign in STEPS.items() if not re.search(sign, solutions)] == []


def test_no_statement_of_the_solution_and_no_sentence_of_a_model_answer_ships(shipped):
    assignment, texts = shipped
    source = assignment.reference_file.read_text()
    steps = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Return)
    ]
    secrets = [ast.get_source_segment(source, node.value) for node in steps if node.value]
    secrets += [
        part for answer in model_answers(assignment).values() for part in re.split(r"\.\s|\$\$", answer)
    ]
    secrets += re.findall(r'^with = "(.*)"', assignment.mistakes_file.read_text(), re.M)
    everything = squeeze("".join(texts.values()))
    assert len(secrets) > 10
    assert [text for text in secrets if len(squeeze(text)) > 32 and squeeze(text) in everything] == []
