"""What the search does with a function's text must hold for any syntax."""

import ast
import itertools
from collections import defaultdict

import pytest

from autograder.repair.edits import edits_in
from autograder.repair.listing import Listing
from autograder.repair.scope import Scope, ValueType
from autograder.runner.search import functions
from autograder.runner.search.functions import BudgetExceeded, IterationBudget, instrumented

ZOO = '''
def zoo(self, a, /, b=2, *rest, c, **more):
    """Docs"""
    global seen
    x: int = a[1:, ::2]; y = [v for v in sorted(b) if v > c]
    while (n := len(y)) > 0 and not x:
        try:
            with open(a) as f, self.lock:
                del y[0], self.z
        except (KeyError, ValueError) as error:
            continue
        finally:
            x, *z = f"{x!r:>{n}} in {y}", {**more, "k": sum(v for v in rest)}
    else:
        @cache
        def inner(k):
            """More"""
            nonlocal x
            x -= yield k
    for i, (j, k) in zip(a, b), "a in b":
        if i in y:
            self.w[i][j] += lambda t=i: t if t else -k
        elif j:
            break
    match x:
        case [1, q] if q < 2 < b:
            return q
    return (x
            + 1), [y]
'''


def holds_for(function, form, misshapen):
    listing = Listing.of(function, ZOO.splitlines())
    scope = Scope(listing.source, *next(listing.source.functions()), "np")
    scope.types = dict.fromkeys([*scope.nodes, *scope.parameters], form)
    scope.misshapen = misshapen
    ast.parse(instrumented(scope))
    by_line = defaultdict(list)
    for edit in itertools.islice(edits_in(scope), 0, None, 3):
        assert listing.patched(listing.patch(edit)).text == edit.apply(listing.text)
        assert function.lineno < listing.origin(edit) <= function.end_lineno
        if listing.can_switch(edit):
            by_line[edit.lines[0]].append(edit)
    ast.parse(listing.switched({f"line_{line}": edits for line, edits in by_line.items()}))
    return by_line


@pytest.mark.parametrize("misshapen", [False, True])
@pytest.mark.parametrize("form", [ValueType("int"), ValueType("float", (2, 2)), ValueType("str")], ids=str)
def test_a_patch_is_its_edit_and_every_text_parses(form, misshapen):
    assert len(holds_for(ast.parse(ZOO).body[0], form, misshapen)) > 10


@pytest.mark.parametrize(
    ("expression", "edited", "line"),
    [
        ("(a\n * b)", "a / b", 3),
        ("(a *\n b)", "a / b", 2),
        ("((é\n )  # a * b\n *\n b)", "é / b", 4),
        ("a \\\n < b", "a > b", 3),
        ("(a\n .sum()\n .round())", "a.mean().round()", 3),
        ("(a\n .sum()\n .round())", "a.sum(axis=0).round()", 3),
        ("(2\n * b)", "3 * b", 2),
    ],
)
def test_an_edit_belongs_to_the_line_of_what_it_changes(expression, edited, line):
    text = f"def f():\n    return {expression}"
    listing = Listing.of(ast.parse(text).body[0], text.splitlines())
    edits = edits_in(Scope(listing.source, *next(listing.source.functions()), "np"))
    edit = next(edit for edit in edits if edit.apply(listing.text).endswith(f"return {edited}\n"))
    assert listing.origin(edit) == line
    assert listing.patched(listing.patch(edit)).origin(edit) is None


def test_a_loop_that_doubles_a_list_is_stopped_where_the_system_limits_no_memory(monkeypatch):
    monkeypatch.setattr(functions, "HAS_MEMORY_LIMIT", False)
    monkeypatch.setattr(functions, "MAX_BYTES", 1 << 20)
    iterations, items = IterationBudget(), [0]

    def double():
        for _ in range(22):
            iterations.take()
            items.extend(items)

    with pytest.raises(BudgetExceeded):
        iterations.run(double, 500)
    assert len(items) < 1 << 20
