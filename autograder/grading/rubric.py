"""Reads and validates rubric.toml, which holds the points and all else that an instructor may tune."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.grading.checks import Task
from autograder.intake.roles import BLANK_ANSWER
from autograder.runner.session import Limits

DEFAULTS: dict[str, Any] = {
    "arrays": "numpy",
    "reveal": "example",
    "handout": [],
    "datasets": [],
    "packages": None,
    "tolerance.values": 1e-5,
    "speed.min_speedup": 2.0,
    **{f"limits.{name}": value for name, value in vars(Limits()).items()},
}
REVEAL = "verdict", "mistake", "example"
_ENTRY_KINDS = {"points": "check", "written": "question"}
_RANGES = {
    "points": (0, 1e6),
    "written": (0, 1e6),
    "costs": (0, 1e6),
    "tolerance": (1e-14, 0.01),
    "speed": (0, 1000),
    "limits.memory_mb": (64, 1 << 20),
    "limits": (0.1, 86_400),
}


@dataclass(frozen=True)
class Rubric:
    """The values of rubric.toml, with defaults filled in. docs/authoring.md describes each key."""

    arrays: str
    reveal: str
    handout: list[str]
    points: dict[str, float]
    written: dict[str, float]
    tolerance: dict[str, float]
    min_speedup: float
    limits: Limits
    costs: dict[str, float]
    settings: dict[str, Any]  # the keys of the assignment's own
    packages: list[str] | None = None
    datasets: Sequence[str] = ()


def read_rubric(files: Sequence[Path], tasks: Sequence[Task], questions: Sequence[str]) -> Rubric:
    """Read and validate rubric files. Later files hold only the keys that they change."""
    checks = [check.id for task in tasks for check in task.checks]
    own = {key: default for task in tasks for key, default in task.settings.items()}
    values: dict[str, Any] = (
        own
        | DEFAULTS
        | {f"costs.{id}": cost for task in tasks for id, cost in task.costs.items()}
        | dict.fromkeys([*(f"points.{id}" for id in checks), *(f"written.{id}" for id in questions)])
    )
    for file in files:
        try:
            document = tomllib.loads(file.read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"{file}: cannot be read as TOML in UTF-8: {error}") from None
        for key, value in flatten(document):
            if key not in values and not key.startswith("costs."):
                raise UsageError(f"{where_is(key, file)}: unknown key {key}{_hint(key, values)}")
            if wanted := _unmet_requirement(key, value, own):
                raise UsageError(f"{where_is(key, file)}: {key} must be {wanted}, not {value!r}")
            values[key] = value
    if missing := [key for key, value in values.items() if value is None and key not in DEFAULTS]:
        where = where_is(missing[0].partition(".")[0], files[0])
        raise UsageError(f"{where}: no points are given for {', '.join(missing)}")

    def table(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: value for key, value in values.items() if key.startswith(name + ".")}

    return Rubric(
        arrays=values["arrays"],
        reveal=values["reveal"],
        handout=values["handout"],
        points=table("points"),
        written=table("written"),
        tolerance=table("tolerance"),
        min_speedup=values["speed.min_speedup"],
        limits=Limits(**table("limits")),
        costs=table("costs"),
        settings={key: values[key] for key in own},
        packages=values["packages"],
        datasets=values["datasets"],
    )


def _hint(key: str, known: Collection[str]) -> str:
    """What to suggest for an unknown key."""
    near = [other for other in known if other.endswith("." + key) or key.endswith("." + other)]
    near += difflib.get_close_matches(key.lower(), known, 1)
    hint = f" (did you mean {near[0]}?)" if near else ""
    table, _, name = key.partition(".")
    if table in _ENTRY_KINDS:
        hint += f". If you dropped that {_ENTRY_KINDS[table]}, delete its line"
    if key.startswith("written."):
        hint += f". If not, add a Markdown cell that reads {BLANK_ANSWER} ({name})"
    return hint


def where_is(key: str, file: Path) -> str:
    """A rubric's file, with the line that sets a dotted key or opens its table, if there is one."""
    lines, start = file.read_text("utf-8-sig").split("\n"), 0
    for end in range(1, len(lines) + 1):
        with suppress(tomllib.TOMLDecodeError):  # a value may go on in the next line
            document = tomllib.loads("\n".join(lines[:end]))
            if key in document or key in dict(flatten(document)):
                return f"{file}, line {start + 1}"
            start = end
    return str(file)


def flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of a TOML table and of those inside it, by their dotted keys."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _unmet_requirement(key: str, value: Any, own: Mapping[str, Any]) -> str | None:
    """What a key's value must be, in words, or None if this value will do."""
    if key == "arrays":
        return None if value in ("numpy", "torch") else '"numpy" or "torch"'
    if key == "reveal":
        return None if value in REVEAL else '"verdict", "mistake" or "example"'
    if key in own and key not in DEFAULTS and not key.startswith("tolerance."):
        kinds = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a list"}
        kind = type(own[key])
        return None if type(value) is kind or (kind, type(value)) == (float, int) else kinds[kind]
    names = isinstance(value, list) and all(isinstance(name, str) for name in value)
    if key == "packages":
        importable = names and all(name.isidentifier() for name in value)
        return None if importable else 'a list of names as they are imported, such as ["numpy", "sklearn"]'
    if key in ("handout", "datasets"):
        inside = names and not any(Path(name).is_absolute() or ".." in Path(name).parts for name in value)
        place = "the assignment's folder" if key == "handout" else "datasets/"
        return None if inside else f"a list of files in {place}"
    low, high = _RANGES.get(key) or _RANGES[key.partition(".")[0]]
    whole = key == "limits.memory_mb"
    if type(value) in ((int,) if whole else (int, float)) and low <= value <= high:
        return None
    noun = "a whole number" if whole else "a number"
    return f"{noun} from {low:g} to {high:.0f}" if high > 1 else f"{noun} from {low:g} to {high:g}"
