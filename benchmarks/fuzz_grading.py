"""Fuzz intake, or the runner's wire format and the checks behind it, under a memory cap.

    python benchmarks/fuzz_grading.py intake|wire [SECONDS]

A crash, or an input that takes over 5 s of CPU, ends the run and names its seed.
"""

from __future__ import annotations

import copy
import datetime as dt
import io
import json
import random
import resource
import runpy
import signal
import struct
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from autograder.course.shipping.notebooks import solved_notebook
from autograder.errors import Unreadable
from autograder.grading.assignment import Assignment
from autograder.grading.judge import judge
from autograder.grading.loading.kit import KIT
from autograder.grading.mistakes.catalogue import Catalogue
from autograder.grading.speed.race import Args
from autograder.grading.trials.trial import Trial
from autograder.grading.values.difference import difference
from autograder.grading.values.display import show
from autograder.grading.values.leaves import leaves, split_leaf
from autograder.intake.files import Upload
from autograder.intake.submission import read_submission
from autograder.outputs.html import checks_html
from autograder.outputs.text import checks_text
from autograder.runner import wire
from autograder.runner.child.calling import Outcome
from autograder.runner.child.recording import recorded
from autograder.runner.values import copy_arguments, plain_copy

ASSIGNMENT = Assignment.load(KIT, "assignment1")
PIECES = [
    *"()[]{}\"'\\#%!?:;=@\n\t\r\f\0 é\u2028\ud800",
    *[
        '"""',
        "def ",
        "class ",
        "\n    ",
        "\ndef predict(",
        "lambda: ",
        "return ",
        "import *",
        "```",
        "9" * 5000,
    ],
    *["(" * 300, "-" * 20_000, "a." * 5000, "1+" * 10_000, "\n@x", " " * 15_000, "\ndef train(" * 200],
]
ODD: list[Any] = [None, True, -1, 2**62, 1e308, float("nan"), float("inf"), "", "x", [], {}, [[]], [None, 1]]
FRAME = pd.DataFrame(
    {
        "text": ["a", None, "c"],
        "count": pd.array([1, None, 3]),
        "bin": pd.cut([1, 5, 9], 2),
        "time": pd.date_range("2020", periods=3, tz="Europe/Paris"),
        "month": pd.period_range("2020-01", periods=3, freq="M"),
        "mixed": [pd.Timestamp(0), pd.NA, pd.Interval(0, 1)],
    }
)
# One value for each codec.
PLAIN: list[Any] = [
    *[10**5000, 1j, b"x", "\ud800", {1, 2}, frozenset([(1, "a")]), Fraction(1, 3), Decimal("1e400")],
    *[dt.date.min, dt.time(1, tzinfo=dt.UTC), dt.datetime(2020, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))],
    *[dt.timedelta(1), np.datetime64(1, "ns"), np.array(["a", "bc"]), np.array([[None, 1]]), np.ones(2) * 1j],
    *[FRAME, FRAME.set_index(["text", "count"]), FRAME["bin"], FRAME.columns, pd.NaT, pd.Timedelta(1)],
    *[pd.Period("2020"), wire.Opaque("object"), wire.Reference(0, "Model")],
]


def mutate_text(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 30, 1000]) :]
    return text


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(min(len(data), rng.choice([16, 200, len(data)])))
    return data[:at] + rng.randbytes(rng.randint(0, 3)) + data[at + rng.choice([0, 1, 1, 3, 10**9]) :]


def mutate_value(value: Any, rng: random.Random, odd: Sequence[Any] = ODD) -> Any:
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value))
        return value | {key: mutate_value(value[key], rng, odd)}
    if isinstance(value, list | tuple) and value and rng.random() < 0.9:
        at = rng.randrange(len(value))
        return type(value)([*value[:at], mutate_value(value[at], rng, odd), *value[at + 1 :]])
    if isinstance(value, np.ndarray) and rng.random() < 0.8:
        factor = rng.choice([0, -1, 1e308, 1e-320, float("nan"), float("inf")])
        return rng.choice([value * factor, value.T, value[:0], value[None], value > 0, value.ravel()[:1]])
    return mutate_text(value, rng) if isinstance(value, str) and rng.random() < 0.9 else rng.choice(odd)


def mutate_tree(message: bytes, rng: random.Random) -> bytes:
    """Replace one node of a message, so that a codec is given parts that its `split` never makes."""
    size = struct.unpack_from("<I", message)[0]
    tree = json.loads(message[8 : 8 + size].decode("utf-8", "surrogatepass"))
    nodes = [tree]
    for node in nodes:  # the list grows as it is read
        nodes += node if isinstance(node, list) else []
    text = json.dumps(mutate_value(tree, rng, [*ODD, *nodes])).encode()
    return struct.pack("<I", len(text)) + message[4:8] + text + message[8 + size :]


def intake() -> Callable[[random.Random], None]:
    solved = solved_notebook(ASSIGNMENT)

    def attempt(rng: random.Random) -> None:
        notebook = copy.copy(solved)
        cells = notebook["cells"] = list(solved["cells"])
        for _ in range(rng.randint(1, 12)):
            at = rng.randrange(len(cells))
            cell = solved["cells"][at] | {"source": mutate_text("".join(solved["cells"][at]["source"]), rng)}
            cells[at] = mutate_value(cell, rng) if rng.random() < 0.3 else cell
        data = json.dumps(mutate_value(notebook, rng) if rng.random() < 0.2 else notebook).encode()
        files = {"a.ipynb": mutate_bytes(data, rng) if rng.random() < 0.1 else data}
        if rng.random() < 0.2:
            files = {"a.py": mutate_text(ASSIGNMENT.solution.read_text(), rng).encode(errors="surrogatepass")}
        with suppress(Unreadable):
            for program in read_submission(Upload("fuzz", files), ASSIGNMENT.template).programs:
                assert program.seed >= 0

    return attempt


class Garbler:
    """Stands where the child does: it answers as the reference would, through a bad connection."""

    def __init__(self, function: Callable[..., Any], rng: random.Random) -> None:
        self.function, self.rng, self.rate = function, rng, rng.choice([0.1, 0.5, 1])

    def call(self, calls: Sequence[Args], mode: str = "") -> list[Outcome]:
        function = recorded(self.function) if mode == "record" else self.function
        return [
            Outcome(self.garble(plain_copy(function(*copy_arguments(args)))), lines={"a": 1})
            for args in calls
        ]

    def garble(self, value: Any) -> Any:
        if self.rng.random() < self.rate:
            value = mutate_value(value, self.rng, ODD + PLAIN)
        message = wire.dumps(value)
        for _ in range(10):
            with suppress(wire.WireError, EOFError):
                wire.read(io.BytesIO(mutate_bytes(message, self.rng)))
        return wire.read(io.BytesIO(message))

    def perform(self, *operation: Any, **options: Any) -> Outcome:
        return Outcome(error="NameError")

    def inspect(self) -> Outcome:
        return Outcome()

    def clock(self) -> float:
        return time.process_time()


def replies() -> Callable[[random.Random], None]:
    catalogue, reference = Catalogue(ASSIGNMENT), runpy.run_path(str(ASSIGNMENT.solution))

    def attempt(rng: random.Random) -> None:
        for value in PLAIN:
            with suppress(wire.WireError, EOFError):
                mutate = rng.choice([mutate_bytes, mutate_tree])
                garbled = wire.read(io.BytesIO(mutate(wire.dumps(value), rng)))
                for expected in value, rng.choice(PLAIN):
                    difference("value", garbled, expected, 1e-6)
                show(garbled)
                for _, leaf in leaves("value", garbled):
                    split_leaf(leaf)
        task = rng.choice(ASSIGNMENT.tasks)
        function = reference[task.function]
        checks = judge(Trial(Garbler(function, rng), catalogue.key(task, rng.getrandbits(32))))
        checks_html(checks)
        checks_text(checks)

    return attempt


class Hang(BaseException):
    pass


def hang(*_: object) -> None:
    raise Hang


def main(target: str, seconds: str = "600") -> None:
    attempt = {"intake": intake, "wire": replies}[target]()
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    signal.signal(signal.SIGPROF, hang)
    seed, end = 0, time.monotonic() + float(seconds)
    while time.monotonic() < end:
        seed += 1
        signal.setitimer(signal.ITIMER_PROF, 5)
        try:
            attempt(random.Random(seed))
        except BaseException as error:
            error.add_note(f"{target}: seed {seed}")
            raise
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{target}: {seed} inputs in {seconds} s ({time.process_time():.0f} s of CPU), no crash or hang")


if __name__ == "__main__":
    main(*sys.argv[1:])
