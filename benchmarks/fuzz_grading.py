"""Fuzz intake, or the runner's wire format and the checks behind it, under a memory cap.

    python benchmarks/fuzz_grading.py intake|wire [SECONDS]

A crash, or an input that takes over 5 s of CPU, ends the run and names its seed.
"""

from __future__ import annotations

import copy
import io
import json
import random
import resource
import runpy
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from autograder.course.notebooks import solved_notebook
from autograder.errors import Unreadable
from autograder.grading.assignment import KIT, Assignment
from autograder.grading.judge import judge
from autograder.grading.trial import Args, DrawnKey, Speedup, Trial
from autograder.intake.files import Upload
from autograder.intake.submission import read_submission
from autograder.outputs.html import checks_html
from autograder.outputs.text import checks_text
from autograder.runner import wire
from autograder.runner.calling import Outcome
from autograder.runner.recording import recorded
from autograder.runner.values import fresh, plain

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


def mutate_text(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 0, 1, 30, 1000]) :]
    return text


def mutate_bytes(data: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(min(len(data), rng.choice([16, 200, len(data)])))
    return data[:at] + rng.randbytes(rng.randint(0, 3)) + data[at + rng.choice([0, 1, 1, 3, 10**9]) :]


def mutate_value(value: Any, rng: random.Random) -> Any:
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value))
        return value | {key: mutate_value(value[key], rng)}
    if isinstance(value, list | tuple) and value and rng.random() < 0.9:
        at = rng.randrange(len(value))
        return type(value)([*value[:at], mutate_value(value[at], rng), *value[at + 1 :]])
    if isinstance(value, np.ndarray) and rng.random() < 0.8:
        factor = rng.choice([0, -1, 1e308, 1e-320, float("nan"), float("inf")])
        return rng.choice([value * factor, value.T, value[:0], value[None], value > 0, value.ravel()[:1]])
    return mutate_text(value, rng) if isinstance(value, str) and rng.random() < 0.9 else rng.choice(ODD)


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
        return [Outcome(self.garble(plain(function(*fresh(args)))), lines={"a": 1}) for args in calls]

    def garble(self, value: Any) -> Any:
        stream = io.BytesIO()
        wire.write(stream, mutate_value(value, self.rng) if self.rng.random() < self.rate else value)
        for _ in range(10):
            with suppress(wire.WireError, EOFError):
                wire.read(io.BytesIO(mutate_bytes(stream.getvalue(), self.rng)))
        return wire.read(io.BytesIO(stream.getvalue()))

    def inspect(self) -> Outcome:
        return Outcome()

    def clock(self) -> float:
        return time.process_time()


def replies() -> Callable[[random.Random], None]:
    data, reference = ASSIGNMENT.open_data(), runpy.run_path(str(ASSIGNMENT.solution))

    def attempt(rng: random.Random) -> None:
        task = rng.choice(ASSIGNMENT.tasks)
        function = reference[task.function]
        key = DrawnKey(task, function, data, rng.getrandbits(32))
        checks = judge(
            task, Trial(Garbler(function, rng), key, ASSIGNMENT.rubric, lambda race: Speedup(9), data)
        )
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
