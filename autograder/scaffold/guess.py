"""Finds a first check for a graded name: the calls in its doctest examples, or else calls on drawn inputs.

Each guess is played on the solution, and kept only if it runs and has something to compare.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from textwrap import indent
from typing import Any

from autograder.grading.assignment import Assignment
from autograder.intake.statements import DEFINITIONS
from autograder.scaffold.arguments import Argument, Guesser
from autograder.scaffold.draft import AUTHORING, DraftCheck, snake_case
from autograder.scaffold.dry_run import DryRun, DryRunner
from autograder.scaffold.examples import example_lines
from autograder.scaffold.outline import Outline
from autograder.scaffold.results import is_generator, results_with_cache, returns_value
from autograder.scaffold.stubs import FunctionNode, is_visible, is_written

MAX_GUESSES = 48  # for one call
ROUNDS = 5, 60  # the second is for a result such as True or False, which is often the same

RANDOM = "the solution draws random numbers of its own, so right code would give other results"
CONSTANT = "on guessed inputs the solution's results are all zero, empty or the same"

# How a check uses the methods that Python calls by itself.
_SPECIAL = {
    "__call__": "{self}({arguments})",
    "__len__": "len({self})",
    "__iter__": "list({self})",
    "__str__": "str({self})",
    "__repr__": "repr({self})",
    "__getitem__": "{self}[{arguments}]",
    "__contains__": "{arguments} in {self}",
}
_CONSTRUCTORS = "__init__", "__post_init__", "__new__"


def draft_check(name: str, assignment: Assignment, outline: Outline, files: Sequence[str]) -> DraftCheck:
    """Write a first check of a graded name. `files` are the data files that it may read."""
    return _Drafter(name, assignment, outline, files).run()


class _Drafter:
    """Tries guesses at the check of one graded name, until one is of use."""

    def __init__(self, name: str, assignment: Assignment, outline: Outline, files: Sequence[str]) -> None:
        self._name, self._outline = name, outline
        self._values: dict[str, Any] = assignment.reference
        self._runner, self._guesser = DryRunner(assignment, name), Guesser(files)
        self._helpers = {file.stem for file in assignment.folder.glob("*.py")} - dict(outline.imports).keys()
        self._why = ""  # what was wrong with a guess that ran

    def run(self) -> DraftCheck:
        """Draft a first check for the function or class, from its examples if it has any."""
        node = self._outline.definitions[self._name]
        examples, passed_over = self._examples()
        if isinstance(node, ast.ClassDef):
            draft = self._for_class(node, examples)
        elif examples:
            draft = DraftCheck(self._name, examples, from_examples=True)
        else:
            draft = self._for_function(node)
        return replace(draft, why=self._why, passed_over=passed_over)

    def _play(self, lines: Sequence[str]) -> DryRun | None:
        """Run these lines on the solution, as the body of a check."""
        # The last line makes it a scenario, also while it has no `yield` of its own yet.
        draft = DraftCheck(self._name, [*self._size_lines(lines), *lines, "yield from ()"])
        return self._runner.play("\n".join([AUTHORING, *draft.imports(self._outline), draft.source]))

    def _try_guess(self, lines: Sequence[str]) -> DryRun | None:
        """Play guessed calls. They are of no use if the solution draws random numbers of its own in them."""
        outcome = self._play(lines)
        if outcome and outcome.is_random:
            self._why = RANDOM
            return None
        return outcome

    def _used_sizes(self, lines: Sequence[str]) -> dict[str, int]:
        words = re.findall(r"\w+", "\n".join(lines))
        return {name: size for name, size in self._guesser.sizes.items() if name in words}

    def _size_lines(self, lines: Sequence[str]) -> list[str]:
        """The line that sets the dimensions, if these lines use any."""
        sizes = self._used_sizes(lines)
        return [f"{', '.join(sizes)} = {', '.join(map(str, sizes.values()))}"] if sizes else []

    def _small_first(self, lines: Sequence[str], rounds: int) -> list[str]:
        """A loop over these lines whose first case is small enough for a failure to show, if that runs."""
        if not (sizes := self._used_sizes(lines)):
            return []
        small = [2 + sorted(sizes, key=sizes.__getitem__).index(name) for name in sizes]
        first, rest = (tuple(each) if len(each) > 1 else each[0] for each in (small, [*sizes.values()]))
        cases = f"[{first}, {rest}]" if rounds == 1 else f"[{first}] + {rounds} * [{rest}]"
        loop = [f"for {', '.join(sizes)} in {cases}:", indent("\n".join(lines), "    ")]
        return loop if self._try_guess(loop) else []

    def _examples(self) -> tuple[list[str], list[str]]:
        """The lines of the examples that run, if they give something to compare, and the examples left out.

        The module's own come second.
        """
        node = self._outline.definitions[self._name]
        own = [ast.get_docstring(part) or "" for part in ast.walk(node) if is_visible(part)]
        shown = [part.name for part in self._outline.parts]
        has_result = (
            not isinstance(node, ast.ClassDef)
            and returns_value(node)
            and not (results_with_cache(node) or is_generator(node))
        )
        passed_over = []
        for docstrings in own, [self._outline.docstring]:
            examples = list(example_lines(docstrings, self._name, shown, has_result=has_result))
            modules = re.findall(r"(?<![\w.])(\w+)\.", "\n".join(source for source, _ in examples))
            lines = [f"import {name}" for name in sorted(self._helpers.intersection(modules))]
            has_values, failed = False, []
            for source, line in examples:
                if (outcome := self._play([*lines, line])) and outcome.is_repeatable:
                    lines.append(line)
                    has_values = outcome.has_values
                else:
                    failed.append(source)
            if docstrings is own:
                passed_over = failed if has_values else [source for source, _ in examples]
            if has_values:
                return lines, passed_over
        return [], passed_over

    def _for_function(self, node: FunctionNode) -> DraftCheck:
        """The first guessed call whose results are worth comparing, or else a check with gaps."""
        forward = self._forward(node)
        for lines, needs_change in self._function_calls(node, forward):
            for rounds in ROUNDS:
                repeated = [f"for _ in range({rounds}):", indent("\n".join(lines), "    ")]
                outcome = self._try_guess(repeated)
                if self._why == RANDOM:  # a guess that avoids the random part would leave it unchecked
                    return self._with_gaps(node, forward)
                if not outcome or not outcome.has_values or (needs_change and not outcome.changes_arguments):
                    break
                if not _is_drawn(lines) and not outcome.is_blank and not self._why:
                    return DraftCheck(self._name, lines, needs=forward)
                if outcome.varies_within and not outcome.is_blank:
                    lines = self._small_first(lines, rounds) or [*self._size_lines(lines), *repeated]
                    return DraftCheck(self._name, lines, needs=forward)
                self._why = CONSTANT
        return self._with_gaps(node, forward)

    def _with_gaps(self, node: FunctionNode, forward: str) -> DraftCheck:
        """A check with blanks for the arguments. It already keeps a cache from being compared."""
        call = f"trial.code.{node.name}({self._blanks(self._values[node.name])})"
        if forward:
            first = f"out, cache = trial.code.{forward}({self._blanks(self._values[forward])})"
            gaps = [first, f'yield "{node.name}", {call.replace("cache=...", "cache=cache")}']
            return DraftCheck(self._name, gaps=gaps, needs=forward)
        if results := results_with_cache(node):
            return DraftCheck(self._name, gaps=[f'yield "out", {call}[{0 if len(results) == 2 else ":-1"}]'])
        return DraftCheck(self._name, gaps=[f'yield "{node.name}", {call}'])

    def _forward(self, node: FunctionNode) -> str:
        """The graded function whose cache this one takes, if any."""
        name = node.name.replace("backward", "forward")
        takes_cache = any(arg.arg == "cache" for arg in node.args.args)
        return name if takes_cache and name != node.name and name in self._outline.graded else ""

    def _function_calls(self, node: FunctionNode, forward: str) -> Iterator[tuple[list[str], bool]]:
        """The lines of each guess, and whether it counts on a change to its arguments."""
        name, arguments = node.name, self._arguments(self._values[node.name], node)
        if forward:
            yield from ((lines, False) for lines in self._backward_calls(name, arguments, forward))
            return
        for setup, passed in _calls(arguments):
            call = f"trial.code.{name}({passed})"
            if results := results_with_cache(node):  # each student keeps a cache of their own design
                shown = [f'yield "{each}", {each}' for each in results if each != "cache"]
                yield [*setup, f"{', '.join(results)} = {call}", *shown], False
            elif returns_value(node):
                yield [*setup, f'yield "{name}", {f"list({call})" if is_generator(node) else call}'], False
            else:
                variables = [line.partition(" = ")[0] for line in setup]
                yield [*setup, call, *(f'yield "{each}", {each}' for each in variables)], True

    def _backward_calls(self, name: str, arguments: list[Argument], forward: str) -> Iterator[list[str]]:
        """The lines of each guess at a backward pass, which first calls its `forward`."""
        node = self._outline.definitions[forward]
        if isinstance(node, ast.ClassDef) or not (results := results_with_cache(node)):
            return
        first = self._arguments(self._values[forward], node)
        known = {"cache", *(each.parameter.name for each in first)}
        upstream = f"trial.rng.normal(size=np.shape({results[0]}))"
        for number, each in enumerate(arguments):
            if each.parameter.name in known:
                arguments[number] = replace(each, draws=[each.parameter.name])
            elif each.parameter.name.startswith(("d", "grad", "upstream")):
                arguments[number] = replace(each, draws=[upstream, *each.draws])
        pairs = itertools.product(_calls(arguments), _calls(first))
        for (setup, passed), (first_setup, first_passed) in itertools.islice(pairs, MAX_GUESSES):
            first_call = f"{', '.join(results)} = trial.code.{forward}({first_passed})"
            yield [*first_setup, first_call, *setup, f'yield "{name}", trial.code.{name}({passed})']

    def _for_class(self, node: ast.ClassDef, examples: list[str]) -> DraftCheck:
        """The examples, then guessed uses of the methods if the examples miss any, then gaps."""
        cls, variable = self._values[node.name], snake_case(node.name)
        variable = "instance" if variable in (node.name, "check", "trial") else variable
        methods = self._methods(cls)
        own = {part.name for part in node.body if isinstance(part, DEFINITIONS)}
        lacking = [each for each in methods if not _is_used(each.name, examples)]
        if examples and not any(each.name in own and not each.name.startswith("__") for each in lacking):
            return DraftCheck(self._name, examples, from_examples=True)

        lines, left = self._object_lines(node, variable, methods)
        outcome = self._try_guess(lines) if lines else None
        if not (outcome and outcome.has_values):
            lines, left = [], methods
        elif outcome.is_blank or (_is_drawn(lines) and not outcome.varies):
            lines, left, self._why = [], methods, self._why or CONSTANT
        gaps = [] if lines else [f"{variable} = trial.code.{node.name}({self._blanks(cls)})"]
        for method in [each for each in left if each in lacking]:
            use = _method_call(variable, method, self._blanks(_as_bound(cls, method)))
            gaps.append(f'yield "{method.name}", {use}' if returns_value(method) else use)
        if not examples and not lines and not any(gap.startswith("yield") for gap in gaps):
            gaps.append(f'yield "state", {variable}.some_attribute')
        lines = self._small_first(lines, 1) or [*self._size_lines(lines), *lines]
        return DraftCheck(self._name, [*examples, *lines], gaps, from_examples=not lines)

    def _object_lines(
        self, node: ast.ClassDef, variable: str, methods: list[FunctionNode]
    ) -> tuple[list[str], list[FunctionNode]]:
        """Lines that make an object and use its methods, and the methods that they leave out."""
        cls = self._values[node.name]
        constructors = [
            part for part in node.body if isinstance(part, FunctionNode) and part.name in _CONSTRUCTORS
        ]
        made = (
            [*setup, f"{variable} = trial.code.{node.name}({passed})"]
            for setup, passed in _calls(self._arguments(cls, *constructors, node))
        )
        lines = next((each for each in made if self._try_guess(each)), None)
        if lines is None:
            return [], methods

        def extend(method: FunctionNode) -> bool:
            """Add the first use of a method that runs, and say whether there was one."""
            calls = _calls(self._arguments(_as_bound(cls, method), method, node))
            guesses = (_method_lines(variable, method, setup, passed) for setup, passed in calls)
            more = next((each for each in guesses if self._try_guess([*lines, *each])), [])
            lines.extend(more)
            return bool(more)

        # First fill it, then look at it, and after a method such as `reset` look again.
        observers = [each for each in methods if returns_value(each)]
        setters = [each for each in methods if each not in observers and len(each.args.args) > 1]
        left = [each for each in [*setters, *observers] if not extend(each)]
        left = [each for each in left if not extend(each)]  # one may need another that is defined below it
        for method in [each for each in methods if each not in observers and each not in setters]:
            before = len(lines)
            used_again = [each for each in [*setters, *observers] if extend(each)] if extend(method) else []
            if not used_again:
                del lines[before:]
                left.append(method)
        return lines, left

    def _methods(self, cls: type) -> list[FunctionNode]:
        """The methods that a class has from the solution. Of a property, only the getter counts."""
        methods: dict[str, FunctionNode] = {}
        for base in cls.__mro__:
            node = self._outline.definitions.get(base.__name__)
            if node is None or self._values[base.__name__] is not base:
                continue
            for part in node.body:
                if is_visible(part) and isinstance(part, FunctionNode) and part.name not in _CONSTRUCTORS:
                    methods.setdefault(part.name, part)
        return list(filter(is_written, methods.values()))

    def _arguments(self, function: Callable[..., Any], *nodes: FunctionNode | ast.ClassDef) -> list[Argument]:
        """Guess a function's arguments from the docstrings of `nodes`, and then from all others."""
        others = [part for node in self._outline.definitions.values() for part in ast.walk(node)]
        docstrings = [ast.get_docstring(node) or "" for node in [*nodes, *filter(is_visible, others)]]
        return self._guesser.arguments(function, docstrings)

    def _blanks(self, function: Callable[..., Any]) -> str:
        """The required arguments of a call, with `...` for their values."""
        parameters = [each.parameter for each in self._arguments(function)]
        required = [each for each in parameters if each.default is each.empty]
        return ", ".join(
            "..." if each.kind is each.POSITIONAL_ONLY else f"{each.name}=..." for each in required
        )


def _calls(arguments: Sequence[Argument]) -> Iterator[tuple[list[str], str]]:
    """For each guess, likeliest first, the lines that draw the arguments and the text that passes them."""
    ranks = itertools.islice(itertools.product(*(range(len(each.draws)) for each in arguments)), 10_000)
    for choice in sorted(ranks, key=sum)[:MAX_GUESSES]:
        setup, passed = [], []
        for argument, rank in zip(arguments, choice, strict=True):
            parameter, draw = argument.parameter, argument.draws[rank]
            if not draw:
                continue
            if draw != parameter.name:
                setup.append(f"{parameter.name} = {draw}")
            if parameter.default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY:
                passed.append(parameter.name)
            else:
                passed.append(f"{parameter.name}={parameter.name}")
        yield setup, ", ".join(passed)


def _method_lines(variable: str, method: FunctionNode, setup: list[str], passed: str) -> list[str]:
    """The lines that draw a method's arguments, call it, and yield any result."""
    use = _method_call(variable, method, passed)
    if returns_value(method):
        use = f'yield "{method.name}", {f"list({use})" if is_generator(method) else use}'
    # State shows only over several calls. A second `fit` might mean to start again, or to go on.
    if not setup or method.name in ("fit", "train", "forward", "backward"):
        return [*setup, use]
    return ["for _ in range(3):", indent("\n".join([*setup, use]), "    ")]


def _method_call(variable: str, method: FunctionNode, passed: str) -> str:
    """The expression that uses a method or property of the object in `variable`."""
    if any(ast.unparse(each).endswith("property") for each in method.decorator_list):
        return f"{variable}.{method.name}"
    form = _SPECIAL.get(method.name, f"{{self}}.{method.name}({{arguments}})")
    return form.format(self=variable, arguments=passed)


def _is_drawn(lines: Sequence[str]) -> bool:
    """Whether the inputs are random. Their results must then vary, or a constant would pass."""
    return any("trial.rng" in line for line in lines)


def _is_used(method: str, lines: Sequence[str]) -> bool:
    return re.search(rf"\.{method}\b", "\n".join(lines)) is not None


def _as_bound(cls: type, method: FunctionNode) -> Callable[..., Any]:
    """Something with the signature that the method has for its callers."""
    member = inspect.getattr_static(cls, method.name)
    if isinstance(member, staticmethod | classmethod):
        return getattr(cls, method.name)
    return partial(member, None) if callable(member) else lambda: None
