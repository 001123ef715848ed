"""What the solution does with a script, and whether other code does anything else that matters.

Right answers may differ at a kink, among tied candidates and by chance. Those are just the places where the
solution's own answer jumps when its input is nudged or its random numbers are others. So a result may differ
from the solution's by rounding, and by a multiple of how far such nudges move it.
"""

from __future__ import annotations

import itertools
import random
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from autograder.audit.scripts import Operation, Script, run_script, script_text
from autograder.audit.variation import with_columns
from autograder.grading.values.canonical import is_table
from autograder.grading.values.compare import as_numbers
from autograder.grading.values.display import show
from autograder.grading.values.leaves import leaves, split_leaf
from autograder.runner import wire
from autograder.runner.child.calling import Outcome
from autograder.runner.child.host import LocalFunction
from autograder.runner.values import map_leaves, plain_copy

NUDGES = 3  # each is tried in both directions
AMPLIFICATION = 100
NOISE = 1e-12

_EXCEPTION = "exception"

# A function's name, and a place in the tuple that it returns.
ResultPart = tuple[str, int]
# A function of the solution, and an instruction in it.
Instruction = tuple[str, int, int]


class ResultLeaf(NamedTuple):
    """One array, number or text in a result."""

    path: str
    value: Any
    form: str
    numbers: np.ndarray


@dataclass(frozen=True)
class Expected:
    """What the solution gives at one step, with the arguments that it has `changed`."""

    changed: tuple[int | str, ...]
    leaves: list[ResultLeaf]


@dataclass(frozen=True)
class Behaviour:
    """What the solution gives at each step of a script, and which of its code runs."""

    steps: list[Expected]
    instructions: frozenset[Instruction]

    @property
    def functions(self) -> set[str]:
        """The solution's functions that run."""
        return {function for function, *_ in self.instructions}


@dataclass(frozen=True)
class Difference:
    """A result that differs from the solution's, with an `example` that shows it.

    It is `allowed` if it lies where the solution's own answer jumps.
    """

    example: str
    allowed: bool


@dataclass
class Observer:
    """Compares code with the `solution` in `file`. Nobody looks at the `private` parts of results."""

    solution: Callable[[], LocalFunction]
    file: str
    tolerance: float
    private: Collection[ResultPart]
    _jumps: dict[int, list[dict[str, float]]] = field(default_factory=dict, init=False)

    def behaviour(self, script: Script) -> Behaviour | None:
        """What the solution does with a script, or None if it raises an exception that nobody meant."""
        with _tracing(self.file) as instructions, np.errstate(all="raise", under="ignore"):
            outcomes = _outcomes(script, self.solution())
        if not all(map(_is_clean, script, outcomes)):
            return None
        steps = [
            Expected(tuple(outcome.after), self._leaves(step, outcome, tuple(outcome.after)))
            for step, outcome in zip(script, outcomes, strict=True)
        ]
        return Behaviour(steps, frozenset(instructions))

    def difference(self, script: Script, behaviour: Behaviour, code: LocalFunction) -> Difference | None:
        """Run a script on `code`. Returns the first difference that matters, or else the first of any."""
        first = None
        with np.errstate(all="ignore"):
            for number, outcome in enumerate(_outcomes(script, code)):
                expected = behaviour.steps[number]
                found = self._leaves(script[number], outcome, expected.changed)
                for right, leaf, excess in self._beyond_rounding(found, expected.leaves):
                    jumps = self._jumps_in(script, behaviour)[number]
                    jump = jumps[right.path] if right and leaf else max(jumps.values())
                    example = partial(_example, script[: number + 1], right, leaf)
                    if excess > AMPLIFICATION * jump:
                        return Difference(example(), allowed=False)
                    first = first or Difference(example(), allowed=True)
        return first

    def _beyond_rounding(
        self, found: Sequence[ResultLeaf], expected: Sequence[ResultLeaf]
    ) -> Iterator[tuple[ResultLeaf | None, ResultLeaf | None, float]]:
        """Each right leaf with the one that differs from it, and by how much more than rounding."""
        ours, theirs = ({leaf.path: leaf for leaf in each} for each in (expected, found))
        if ours.keys() != theirs.keys():
            lacking = next((leaf for leaf in expected if leaf.path not in theirs), None)
            further = next((leaf for leaf in found if leaf.path not in ours), None)
            yield lacking, further, np.inf
            return
        for right in expected:
            rounding = self.tolerance * np.abs(right.numbers).max(initial=0) + NOISE
            if (excess := _distance(theirs[right.path], right) - rounding) > 0:
                yield right, theirs[right.path], excess

    def _jumps_in(self, script: Script, behaviour: Behaviour) -> list[dict[str, float]]:
        """For each step, how far nudges move each leaf. Few inputs ever need this."""
        if id(script) not in self._jumps:
            jumps = [dict.fromkeys((leaf.path for leaf in step.leaves), 0.0) for step in behaviour.steps]
            for seed, sign in itertools.product(range(NUDGES), (1, -1)):
                outcomes = _nudged_outcomes(script, self.solution(), seed, sign)
                for step, outcome, expected, found in zip(
                    script, outcomes, behaviour.steps, jumps, strict=True
                ):
                    # By their order, since a nudge may have moved a dictionary's keys.
                    moved = self._leaves(step, outcome, expected.changed)
                    for number, right in enumerate(expected.leaves):
                        fits = len(moved) == len(expected.leaves)
                        distance = _distance(moved[number], right) if fits else np.inf
                        found[right.path] = max(found[right.path], distance)
            self._jumps[id(script)] = jumps
        return self._jumps[id(script)]

    def _leaves(self, step: Operation, outcome: Outcome, changed: Sequence[int | str]) -> list[ResultLeaf]:
        """The result and the `changed` arguments. An exception counts only by its type."""
        if outcome.error:
            return [ResultLeaf(_EXCEPTION, f"{outcome.error}: {outcome.detail}", outcome.error, np.zeros(0))]
        value = map_leaves(lambda leaf: "an object" if type(leaf) is wire.Reference else leaf, outcome.value)
        if type(value) is tuple:
            value = tuple(
                None if (step.name, place) in self.private else part for place, part in enumerate(value)
            )
        found = leaves("result", value)
        for key in changed:
            found += leaves(f"argument {key + 1 if isinstance(key, int) else key}", outcome.after.get(key))
        return [ResultLeaf(path, leaf, *split_leaf(leaf)) for path, leaf in found]


def private_parts(scripts: Sequence[Script], solution: Callable[[], LocalFunction]) -> set[ResultPart]:
    """The later parts of results that a task's checks hand on to another function, such as a cache."""
    takers: dict[Any, set[str]] = {}  # the functions that get each array, or each other object
    for step in (step for script in scripts for step in script if step.action == "call"):
        for arg in *step.args[1:], *step.named.values():
            key = wire.dumps(plain_copy(arg)) if isinstance(arg, np.ndarray) else id(arg)
            takers.setdefault(key, set()).add(step.name)
    parts = set()
    for script in scripts:
        for step, outcome in zip(script, _outcomes(script, solution()), strict=True):
            if type(outcome.value) is not tuple:
                continue
            for place, part in enumerate(outcome.value[1:], 1):
                key = wire.dumps(part) if isinstance(part, np.ndarray) else id(step.gives.get(place, step))
                if takers.get(key, set()) - {step.name}:
                    parts.add((step.name, place))
    return parts


def _example(script: Script, right: ResultLeaf | None, found: ResultLeaf | None) -> str:
    """The script as Python, with the solution's result and the edited code's below it."""
    lines = [script_text(script)]
    for who, leaf in ("solution:", right), ("edited:  ", found):
        if leaf is None:
            lines.append(f"{who} no such part")
        elif leaf.path == _EXCEPTION:
            lines.append(f"{who} raises {leaf.value}")
        else:
            head = f"{who} {leaf.path} = "
            lines.append(head + show(leaf.value, len(head)))
    return "\n".join(lines)


def _distance(found: ResultLeaf, right: ResultLeaf) -> float:
    """The largest difference between two leaves' numbers. A check may accept bare numbers in any shape."""
    if found.numbers.size != right.numbers.size:
        return np.inf
    if found.form != right.form and any(as_numbers(leaf.value) is None for leaf in (found, right)):
        return np.inf
    return float(np.abs(found.numbers - right.numbers).max(initial=0))


def _is_clean(step: Operation, outcome: Outcome) -> bool:
    """Whether a step ran without an exception, but for one that a check expects or the solution raises."""
    is_meant = outcome.error == step.error or any(": raise " in frame for frame in outcome.frames[-1:])
    return not outcome.error or is_meant


def _outcomes(script: Script, code: LocalFunction, seed: int = 0) -> list[Outcome]:
    """Run a script, with the global random streams seeded."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    return list(run_script(script, code))


def _nudged_outcomes(script: Script, solution: LocalFunction, seed: int, sign: int) -> list[Outcome]:
    """Run a script with its floats moved a little, and with other random numbers."""
    rng, stream = np.random.default_rng(seed), 2 * seed + (2 if sign > 0 else 1)
    nudge = partial(map_leaves, partial(_nudged, rng=rng, sign=sign, stream=stream))
    script = tuple(step.converted(nudge) for step in script)
    with ExitStack() as stack, np.errstate(all="ignore"):
        for module, name in (np.random, "default_rng"), (np.random, "seed"), (random, "seed"):
            stack.enter_context(patch.object(module, name, partial(_reseeded, getattr(module, name), stream)))
        return _outcomes(script, solution, stream)


def _reseeded(start: Callable[[Any], Any], stream: int, seed: Any = None) -> Any:
    return start(seed + stream if isinstance(seed, int) else seed)


def _nudged(value: Any, rng: np.random.Generator, sign: int, stream: int) -> Any:
    """A value with its floats moved a little. A function's results are moved, and a generator is replaced."""
    nudge = partial(_nudged, rng=rng, sign=sign, stream=stream)
    if isinstance(value, np.random.Generator):
        return np.random.default_rng(stream)
    if callable(value):
        return lambda *args, **named: map_leaves(nudge, value(*args, **named))
    if is_table(value):
        return with_columns(value, nudge)
    if isinstance(value, float):
        return float(nudge(np.array(value)))
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    sizes = np.abs(np.nan_to_num(value, posinf=0, neginf=0))
    step = max(1e-9, 4 * np.finfo(value.dtype).eps) * np.where(sizes, sizes, sizes.max(initial=0) or 1)
    return (value + sign * step * rng.normal(size=value.shape)).astype(value.dtype)


@contextmanager
def _tracing(file: str) -> Iterator[set[Instruction]]:
    """Yield a set that gains each instruction of a file as it runs."""
    instructions: set[Instruction] = set()

    def trace(frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if code.co_filename != file:
            return None
        frame.f_trace_opcodes = True
        instructions.add((code.co_qualname.partition(".<")[0], code.co_firstlineno, frame.f_lasti))
        return trace

    before = sys.gettrace()
    # Python 3.12 reports instructions only if one frame asks beforehand.
    sys._getframe().f_trace_opcodes = True
    sys.settrace(trace)
    try:
        yield instructions
    finally:
        sys.settrace(before)
