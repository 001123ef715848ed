"""docs/checks.md lists every mistake, and docs/authoring.md every rubric key and name for authors."""

import ast
import re
import tomllib
from pathlib import Path

from autograder import authoring
from autograder.grading.mistakes.causes import CAUSES
from autograder.grading.rubric import DEFAULTS
from autograder.linear.losses import MISTAKES

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "checks.md").read_text("utf-8")
FOLDERS = (
    "assignment1/checks",
    "autograder/linear",
    "autograder/grading",
    "autograder/runner",
)
NAMERS = {"Mistake", "Finding", "Stopped", "named"}


def ids_in(node):
    """The first argument of what makes a mistake."""
    if not (isinstance(node, ast.Call) and getattr(node.func, "id", "") in NAMERS):
        return []
    found = node.args[:1]
    texts = [
        ast.unparse(id).lstrip("f")[1:-1] for id in found if isinstance(id, ast.Constant | ast.JoinedStr)
    ]
    return [re.sub("{.+}", part, text) for text in texts if text for part in ("loss", "gradient")]


def test_the_table_holds_just_the_mistakes_that_can_be_reported():
    trees = [ast.parse(file.read_bytes()) for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]
    reported = {id for tree in trees for node in ast.walk(tree) for id in ids_in(node)}
    reported |= set(tomllib.loads((ROOT / "solutions/svm_mistakes.toml").read_text()))
    reported |= {*MISTAKES, *CAUSES}
    rows = re.findall(r"^\|[^|]*\|([^|]*)\|", PAGE.partition("## Mistake ids")[2], re.M)
    assert set(re.findall(r"`(.+?)`", "".join(rows))) == reported


def test_every_check_rubric_key_and_name_for_authors_is_described(assignment):
    assert not [name for name in assignment.rubric.points if f"`{name}`" not in PAGE]
    reference = (ROOT / "docs" / "authoring.md").read_text("utf-8")
    names = [*DEFAULTS, *assignment.rubric.settings, *authoring.__all__]
    assert not [name for name in names if not re.search(rf"[`@(]{name}\b", reference)]
