"""How well `autograder similar` finds disguised copies among real files, and how long it takes.

python -m benchmarks.similar FOLDER                   # FOLDER/AUTHOR/linear_svm.py, one for each author
python -m benchmarks.similar FOLDER --students 2000   # time and memory
"""

from __future__ import annotations

import argparse
import ast
import base64
import json
import random
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

from autograder.course.shipping.notebooks import filled_notebook, model_answers
from autograder.grading.assignment import Assignment
from autograder.similar import Ranking
from autograder.similar.work import Fragment, Handout

COPIES = 20
TRIALS = 10


def read_files(folder: Path) -> dict[str, str]:
    """Each author's file, if it is Python 3."""
    files = {}
    for file in sorted(folder.glob("*/linear_svm.py")):
        source = file.read_text("utf-8-sig", "replace")
        try:
            ast.parse(source)
        except SyntaxError:
            continue
        files[file.parent.name] = source
    return files


def own_lines(files: dict[str, str]) -> dict[str, set[str]]:
    """Each file's lines of code, without spacing, that at most a tenth of the files have."""
    lines = {
        author: {"".join(line.split()) for line in ast.unparse(_bare(source)).split("\n")}
        for author, source in files.items()
    }
    holders = Counter(line for each in lines.values() for line in each)
    return {name: {line for line in each if holders[line] <= len(files) / 10} for name, each in lines.items()}


def attempted(files: dict[str, str]) -> dict[str, str]:
    """The files with at least five such lines."""
    return {author: files[author] for author, lines in own_lines(files).items() if len(lines) >= 5}


def independent(files: dict[str, str]) -> dict[str, str]:
    """Without each file that has half of those lines in common with an earlier one, letter for letter."""
    lines, kept = own_lines(files), dict[str, str]()
    for author, own in lines.items():
        if all(2 * len(own & lines[other]) < min(len(own), len(lines[other])) for other in kept):
            kept[author] = files[author]
    return kept


def _bare(source: str) -> ast.Module:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and node.body[1:]:
            del node.body[0]
    return tree


def disguise(source: str, rng: random.Random, rewrite: bool = False) -> str:
    """A copy that is renamed, reordered and reformatted, with new comments. `rewrite` changes idioms too."""
    tree: ast.AST = _bare(source)
    if rewrite:
        tree = ast.fix_missing_locations(_Rewriter(rng).visit(tree))
    nodes = list(ast.walk(tree))
    for node in nodes:
        if isinstance(body := getattr(node, "body", None), list):
            _reorder(body, rng)
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = {name: f"v{rng.randrange(10**6)}" for name in sorted(own)}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names[node.arg]
    lines = []
    for line in ast.unparse(tree).split("\n"):
        if rng.random() < 0.3:
            lines.append(f"# step {rng.randrange(100)}")
        if "'" not in line and '"' not in line and rng.random() < 0.5:
            line = re.sub(r"(?<=\w)\((?!\))", "(\n        ", line.replace(", ", ","), count=1)
        lines.append(line)
    return "\n".join(lines)


def _reorder(body: list[ast.stmt], rng: random.Random) -> None:
    """Swap neighbours of which neither changes a variable of the other."""
    for _ in range(3 * (len(body) - 1)):
        at = rng.randrange(len(body) - 1)
        first, second = body[at : at + 2]
        functions = isinstance(first, ast.FunctionDef) and isinstance(second, ast.FunctionDef)
        if functions or (_is_free_of(first, second) and _is_free_of(second, first)):
            body[at : at + 2] = second, first


def _is_free_of(statement: ast.stmt, other: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.AugAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return not any(_names(target) & _names(other) for target in targets)


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


class _Rewriter(ast.NodeTransformer):
    """Half the time, spells out `a += b`, swaps a product's factors, and turns `np.f(a)` into `a.f()`."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if self._rng.random() < 0.5:
            match node:
                case ast.AugAssign(target, op, value):
                    return ast.Assign([target], ast.BinOp(target, op, value))
                case ast.BinOp(left, ast.Mult() as op, right):
                    return ast.BinOp(right, op, left)
                case ast.Call(ast.Attribute(ast.Name("np"), "sum" | "dot" | "mean" as name), [first, *rest]):
                    return ast.Call(ast.Attribute(first, name), rest, node.keywords)
        return node


def measure(title: str, files: dict[str, str], rewrite: bool) -> None:
    """Plant copies, and count those that are in the first places, of which there are as many as copies."""
    top = near = 0
    for seed in range(TRIALS):
        rng = random.Random(seed)
        planted = {(author, f"{author} copy") for author in rng.sample(sorted(files), COPIES)}
        copies = {copy: disguise(files[author], rng, rewrite) for author, copy in sorted(planted)}
        work = {author: [Fragment(source, is_code=True)] for author, source in (files | copies).items()}
        pairs = [pair.students for pair in Ranking(work, Handout(frozenset()), {}).pairs]
        top += len(planted.intersection(pairs[:COPIES]))
        near += len(planted.intersection(pairs[:50]))
    print(
        f"{title} ({len(files)}): of {COPIES * TRIALS}, {top} in the first {COPIES}, {near} in the first 50"
    )


def time_class(files: dict[str, str], students: int) -> None:
    """Time the command on 1 MB notebooks, each with two disguised real files and 100 words for a question."""
    import resource

    rng, command = random.Random(0), [sys.executable, "-c", "from autograder.cli import main; exit(main())"]
    sources = list(files.values())
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "course")
        subprocess.run([*command, "init", str(root)], check=True, capture_output=True)
        assignment = Assignment.load(root, "assignment1")
        words = " ".join(model_answers(assignment).values()).split()
        plot = {"image/png": base64.b64encode(rng.randbytes(75_000)).decode()}
        for student in range(students):
            functions = {
                name: disguise(rng.choice(sources), rng, True) for name in assignment.template.functions[:2]
            }
            answers = {id: " ".join(rng.choices(words, k=100)) for id in assignment.rubric.written}
            notebook = filled_notebook(assignment, functions, answers)
            for cell in [cell for cell in notebook["cells"] if cell["cell_type"] == "code"][-10:]:
                cell["outputs"] = [{"output_type": "display_data", "data": plot, "metadata": {}}]
            file = root / "submitted" / f"s{student:05}" / "assignment1" / assignment.notebook.name
            file.parent.mkdir(parents=True)
            file.write_text(json.dumps(notebook, indent=1))
        for _ in range(3):
            start = time.perf_counter()
            said = subprocess.run([*command, "similar"], cwd=root, check=True, capture_output=True, text=True)
            seconds = time.perf_counter() - start
            megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
            print(f"{said.stdout.splitlines()[0]} {seconds:.1f} s, {megabytes} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--students", type=int, help="time a class of this size instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore", SyntaxWarning)
    files = attempted(read_files(args.folder))
    if args.students:
        time_class(files, args.students)
        return
    measure("Disguised, among independent files", independent(files), rewrite=False)
    measure("Idioms rewritten too", independent(files), rewrite=True)
    measure("Disguised, among all files", files, rewrite=False)


if __name__ == "__main__":
    main()
