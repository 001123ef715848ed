"""docs/checks.md lists every mistake and every key of the rubric."""

import ast
import re
from pathlib import Path

from autograder.grading.rubric import DEFAULTS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "checks.md").read_text("utf-8")
FOLDERS = "assignment1/checks", "autograder/authoring", "autograder/grading", "autograder/runner"
NAMERS = {"Mistake", "Slip", "Finding", "Stopped", "counting", "marking", "true_class"}


def ids_in(node):
    """The first argument of what makes a mistake, or an id in a tuple, just before its sentence."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in NAMERS:
        found = node.args[:1]
    elif (
        isinstance(node, ast.Tuple) and node.elts and re.search(r"\w \w+\.['\"]$", ast.unparse(node.elts[-1]))
    ):
        found = node.elts[-2:-1]
    else:
        return []
    texts = [
        ast.unparse(id).lstrip("f")[1:-1] for id in found if isinstance(id, ast.Constant | ast.JoinedStr)
    ]
    return [text.replace("{part}", part) for text in texts if text for part in ("loss", "gradient")]


def test_the_table_holds_just_the_mistakes_that_can_be_reported():
    trees = [ast.parse(file.read_bytes()) for folder in FOLDERS for file in (ROOT / folder).glob("*.py")]
    reported = {id for tree in trees for node in ast.walk(tree) for id in ids_in(node)}
    rows = re.findall(r"^\|[^|]*\|([^|]*)\|", PAGE.partition("## Mistake ids")[2], re.M)
    assert set(re.findall(r"`(.+?)`", "".join(rows))) == reported


def test_every_check_and_rubric_key_is_described(assignment):
    assert not [name for name in [*DEFAULTS, *assignment.rubric.points] if f"`{name}`" not in PAGE]
