"""Turns a docstring's doctest examples into the lines of a check."""

from __future__ import annotations

import ast
import doctest
import json
from collections.abc import Collection, Iterator
from contextlib import suppress

from autograder.intake.syntax import parse_tree
from autograder.scaffold.stubs import names_in

MAX_LABEL_CHARACTERS = 60


def example_lines(
    docstrings: list[str], name: str, shown: Collection[str], *, has_result: bool
) -> Iterator[tuple[str, str]]:
    """Each example, and a statement for it. Where one shows a result that comes from `name`, it is yielded.

    `shown` are the names of the notebook, which a check finds in `trial.code`. If `name` is a function
    that `has_result`, a call of it is yielded even where the example shows none.
    """
    derived = {name}
    variables: set[str] = set()
    for example in _examples(docstrings):
        with suppress(SyntaxError):
            tree = parse_tree(example.source)
            is_derived = not derived.isdisjoint(names_in(tree))
            is_shown = is_derived and (example.want or (has_result and name in names_in(tree)))
            names = [part for part in ast.walk(tree) if isinstance(part, ast.Name)]
            stored = {part.id for part in names if isinstance(part.ctx, ast.Store)}
            variables |= stored
            if is_derived:  # a call may also change its arguments
                derived |= stored | (variables & names_in(tree))
            match tree.body:
                case [
                    ast.Expr(value=ast.Call(func=ast.Name(id="print"), args=[value])) | ast.Expr(value=value)
                ]:
                    label = json.dumps(ast.unparse(value)[:MAX_LABEL_CHARACTERS], ensure_ascii=False)
                    code = ast.unparse(_Qualifier(shown).visit(value))
                    yield example.source.strip(), f"yield {label}, {code}" if is_shown else code
                case _:
                    yield example.source.strip(), ast.unparse(_Qualifier(shown).visit(tree))


def _examples(docstrings: list[str]) -> Iterator[doctest.Example]:
    """The examples in these docstrings, without those that are skipped or show an exception."""
    for docstring in docstrings:
        with suppress(ValueError):  # its indentation is not doctest's
            examples = doctest.DocTestParser().get_examples(docstring)
            yield from (each for each in examples if not each.exc_msg and not each.options.get(doctest.SKIP))


class _Qualifier(ast.NodeTransformer):
    """Rewrites each of the notebook's names as `trial.code.NAME`."""

    def __init__(self, shown: Collection[str]) -> None:
        self._shown = shown

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Name(f"trial.code.{node.id}") if node.id in self._shown else node
