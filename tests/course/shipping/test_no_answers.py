"""What a handout may hold: nothing in it computes or spells out an answer, its own or another lesson's."""

import ast
import gzip
import re
import tomllib
from functools import cache
from pathlib import PurePosixPath

import pytest

from autograder.course.shipping.handout import handout_files
from autograder.course.shipping.notebooks import model_answers
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT, builtin_assignments
from autograder.intake.notebook import read_notebook, without_whitespace

pytestmark = pytest.mark.slow

NAMES = list(builtin_assignments())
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
# By assignment, the steps that its exercises ask for, however the variables are named.
STEPS = {
    "assignment1": {
        "the true classes' scores": r"arange\((len\(y\)|N)\), y|take_along_axis",
        "the hinge": r"maximum\(0, *[a-z]+ *[-+]",
        "the gradient as a product": r"\b(X|images)\.T @ (G|weights)",
        "the best class": r"\.argmax\((1|axis|dim)|scores\S*\.arg(max|min)\(",
        "the L1 penalty": r"sign\([WA]|abs\(W\)\.sum|sum\(abs\(W",
    },
    "softmax": {
        "the stable scores": r"\b(s|scores|row|logits) -=? (np\.max\(|\1\.a?max\()",
        "the logarithm of the sum": r"log\((np\.sum\()?np\.exp\(|logsumexp|log_softmax",
        "the true class's slope": r"\[(true|[^]\n]*\b(y|label))\] -= 1",
    },
    "knn": {
        "a distance": r"sqrt\((np\.)?sum\(\S+ ?\*\* ?2",
        "the distances as a product": r"@ (self\.)?X_train\.T",
        "the vote": r"argmax\(np\.bincount|bincount\([^)]*\)\.argmax",
    },
    "two_layer_net": {
        "the ReLU": r"maximum\((x|z), *0\)|maximum\(0, *(x|z)\)",
        "the ReLU's slope": r"dout \* \(\w+ > 0\)",
        "a layer's gradients": r"dout @ \w+\.T|\.T @ dout",
        "the velocity": r"momentum\S* \* \S+ - \S*rate\S* \* dw",
    },
}
# Anything shorter may stand in a handout by chance.
MIN_CHARACTERS = 33
MIN_TERMS = 12


@cache
def builtin(name):
    return Assignment.load(KIT, name)


@cache
def handout(name):
    """The files of an assignment's handout, but for the images."""
    files = handout_files(builtin(name)).items()
    files = {path: gzip.decompress(data) if path.endswith(".bin") else data for path, data in files}
    return {path: data for path, data in files.items() if not re.fullmatch(r"datasets/.*\.npz", path)}


def text_of(path, data):
    """A notebook's cells as students read them, or any other file's bytes as characters."""
    if path.endswith(".ipynb"):
        return "\n".join(cell.source for cell in read_notebook(path, data))
    return data.decode("utf-8", "replace")


def results(tree):
    """The expressions that are assigned or returned."""
    steps = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AugAssign | ast.Return))
    return [step.value for step in steps if step.value]


def shape(expression):
    """An expression with its variables numbered in the order in which they appear."""
    numbers = {}
    return re.sub(r"id='\w+'", lambda id: str(numbers.setdefault(id[0], len(numbers))), ast.dump(expression))


@cache
def shapes_in(path, data):
    """The shapes of the calls and operations in a module or a notebook."""
    if path.endswith(".ipynb"):
        cells = [cell for cell in read_notebook(path, data) if cell.kind == "code"]
        sources = [re.sub(r"^%.*", "", cell.source, flags=re.M) for cell in cells]
    else:
        sources = [data] if path.endswith(".py") else []
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    return {shape(node) for node in nodes if isinstance(node, ast.expr) and is_long(node)}


def is_long(expression):
    return sum(isinstance(node, ast.expr) for node in ast.walk(expression)) >= MIN_TERMS


@cache
def solution_steps(name):
    """The results in the NumPy and PyTorch solutions, but for those of methods that the stubs hold ready."""
    assignment = builtin(name)
    given = {
        (graded, method)
        for graded, stub in assignment.template.classes.items()
        for method in set(stub.parameters) - set(stub.unfinished)
    }
    steps = []
    for file in (
        assignment.reference_file,
        assignment.reference_file.with_stem(f"{assignment.notebook.stem}_torch"),
    ):
        for node in ast.parse(file.read_bytes()).body:
            for part in node.body if isinstance(node, ast.ClassDef) else [node]:
                if (getattr(node, "name", ""), getattr(part, "name", "")) not in given:
                    steps += results(part)
    return steps


@cache
def secrets(name):
    """An assignment's steps, the sentences of its model answers, and the edits that make its mistakes."""
    assignment = builtin(name)
    texts = [ast.unparse(step) for step in solution_steps(name)]
    for answer in model_answers(assignment).values():
        texts += re.split(r"\.\s|\$\$", answer)
    for entry in tomllib.loads(assignment.mistakes_file.read_text("utf-8")).values():
        for edit in entry if isinstance(entry, list) else [entry]:
            texts += edit["with"] if isinstance(edit["with"], list) else [edit["with"]]
    return [text for text in texts if len(without_whitespace(text)) >= MIN_CHARACTERS]


def leaks(files):
    """What these files give away of any built-in assignment, as (file, assignment, what)."""
    found = []
    for path, data in files.items():
        text, shapes = text_of(path, data), shapes_in(PurePosixPath(path).name, data)
        squeezed = without_whitespace(text)
        for name, signs in STEPS.items():
            found += [(path, name, step) for step, sign in signs.items() if re.search(sign, text)]
        for name in NAMES:
            found += [
                (path, name, secret) for secret in secrets(name) if without_whitespace(secret) in squeezed
            ]
            found += [
                (path, name, ast.unparse(step)) for step in solution_steps(name) if shape(step) in shapes
            ]
    return found


@pytest.mark.parametrize("name", NAMES)
def test_only_these_kinds_of_file_ship(name):
    assignment = builtin(name)
    own = {*OURS, assignment.notebook.name, *assignment.rubric.handout}
    for path in handout(name):
        match PurePosixPath(path).parts:
            case (assignment.name, "autograder", package, _, *_):
                assert package in PACKAGES and path.endswith(".py")
            case (assignment.name, "autograder" | "checks", _):
                assert path.endswith(".py")
            case (assignment.name, file):
                assert file in own
            case _:
                assert path == "datasets/README.md" or path.startswith(".github/workflows/practice-")


@pytest.mark.parametrize("name", NAMES)
def test_a_handout_holds_no_answer_of_any_assignment(name):
    assert leaks(handout(name)) == []


@pytest.mark.parametrize("name", NAMES)
def test_an_answer_would_be_found_as_code_renamed_or_as_prose(name):
    assignment = builtin(name)
    solution = assignment.reference_file.read_text("utf-8")
    assert [step for step, sign in STEPS.get(name, {}).items() if not re.search(sign, solution)] == []

    renamed = ast.parse(solution)
    for node in ast.walk(renamed):
        if isinstance(node, ast.Name):
            node.id += "_"
    copies = {
        "comments.py": re.sub("^", "# ", solution, flags=re.M),
        "renamed.py": ast.unparse(renamed),
        **{f"{id}.md": answer for id, answer in model_answers(assignment).items()},
    }
    found = leaks({path: text.encode() for path, text in copies.items()})
    exposed = {path for path, owner, what in found if owner == name and what not in STEPS.get(name, {})}
    assert exposed == set(copies)
