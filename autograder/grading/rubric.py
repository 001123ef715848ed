"""rubric.toml: what an instructor may tune."""

from __future__ import annotations

import difflib
import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.errors import UsageError
from autograder.runner.session import Limits

DEFAULTS: dict[str, Any] = {
    "arrays": "numpy",
    "accept_half_penalty": False,
    "handout": [],
    "packages": None,
    "tolerance.loss": 1e-5,
    "tolerance.gradient": 1e-5,
    "speed.min_speedup": 2.0,
    **{f"limits.{name}": value for name, value in vars(Limits()).items()},
}
_OWNERS = {"points": "check", "written": "question"}
_RANGES = {
    "points": (0, 1e6),
    "written": (0, 1e6),
    "tolerance": (1e-14, 0.01),
    "speed": (0, 1000),
    "limits.memory_mb": (64, 1 << 20),
    "limits": (0.1, 86_400),
}


@dataclass(frozen=True)
class Rubric:
    arrays: str
    accept_half_penalty: bool
    handout: list[str]
    points: dict[str, float]
    written: dict[str, float]
    tolerance: dict[str, float]
    min_speedup: float
    limits: Limits
    packages: list[str] | None = None


def read_rubric(files: Sequence[Path], checks: Sequence[str], questions: Sequence[str]) -> Rubric:
    """Later files hold only the keys that they change."""
    values: dict[str, Any] = DEFAULTS | dict.fromkeys(
        [*(f"points.{id}" for id in checks), *(f"written.{id}" for id in questions)]
    )
    for file in files:
        try:
            document = tomllib.loads(file.read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"{file}: cannot be read as TOML in UTF-8: {error}") from None
        for key, value in _flatten(document):
            if key not in values:
                near = [known for known in values if known.endswith("." + key) or key.endswith("." + known)]
                near += difflib.get_close_matches(key.lower(), values, 1)
                hint = f" (did you mean {near[0]}?)" if near else ""
                if owner := _OWNERS.get(key.partition(".")[0]):
                    hint += f". If you dropped that {owner}, delete its line"
                raise UsageError(f"{file}: unknown key {key}{hint}")
            if wanted := _objection(key, value):
                raise UsageError(f"{file}: {key} must be {wanted}, not {value!r}")
            values[key] = value
    if missing := [key for key, value in values.items() if value is None and key not in DEFAULTS]:
        raise UsageError(f"{files[0]}: no points are given for {', '.join(missing)}")

    def table(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: value for key, value in values.items() if key.startswith(name + ".")}

    return Rubric(
        arrays=values["arrays"],
        accept_half_penalty=values["accept_half_penalty"],
        handout=values["handout"],
        points=table("points"),
        written=table("written"),
        tolerance=table("tolerance"),
        min_speedup=values["speed.min_speedup"],
        limits=Limits(**table("limits")),
        packages=values["packages"],
    )


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _objection(key: str, value: Any) -> str | None:
    if key == "arrays":
        return None if value in ("numpy", "torch") else '"numpy" or "torch"'
    if key == "accept_half_penalty":
        return None if isinstance(value, bool) else "true or false"
    names = isinstance(value, list) and all(isinstance(name, str) for name in value)
    if key == "packages":
        importable = names and all(name.isidentifier() for name in value)
        return None if importable else 'a list of names as they are imported, such as ["numpy", "sklearn"]'
    if key == "handout":
        inside = names and not any(Path(name).is_absolute() or ".." in Path(name).parts for name in value)
        return None if inside else "a list of files in the assignment's folder"
    low, high = _RANGES.get(key) or _RANGES[key.partition(".")[0]]
    whole = key == "limits.memory_mb"
    if type(value) in ((int,) if whole else (int, float)) and low <= value <= high and math.isfinite(value):
        return None
    return (
        f"a {'whole ' * whole}number from {low:g} to {high:.0f}"
        if high > 1
        else f"a number from {low:g} to {high:g}"
    )
