"""A scenario's random numbers. A handout stores them, since NumPy's streams may differ between versions."""

from __future__ import annotations

import zlib
from collections import Counter
from typing import Any

import numpy as np

from autograder.runner import wire
from autograder.runner.child.objects import overwrite
from autograder.runner.values import plain_copy

# What each draw gave, by the part of the scenario that it was made in, and its number there.
Draws = dict[tuple[int, int], Any]


class ScenarioGenerator(np.random.Generator):
    """A generator that starts afresh in each part of a scenario, so that no part depends on another's end.

    With `draws`, it gives the results that they hold, and adds any that they lack.
    """

    def __init__(self, seed: int, check: str, draws: Draws | None = None) -> None:
        self._seeds, self._draws = [seed, zlib.crc32(check.encode())], draws
        self._part, self._is_drawing = 0, False
        self._counts: Counter[int] = Counter()
        super().__init__(np.random.PCG64([*self._seeds, 0]))

    def start_part(self, part: int) -> None:
        """Reseed for a part of the scenario."""
        self._part = part
        self.bit_generator.state = np.random.PCG64([*self._seeds, part]).state

    def _draw(self, name: str, *args: Any, **named: Any) -> Any:
        """Call one of NumPy's methods, and return the stored result instead if that differs."""
        method = getattr(super(), name)
        if self._draws is None or self._is_drawing:  # one method may call another
            return method(*args, **named)
        self._is_drawing = True
        try:
            result = method(*args, **named)
        finally:
            self._is_drawing = False
        self._counts[self._part] += 1
        drawn = plain_copy(args[0] if name == "shuffle" else result)
        stored = self._draws.setdefault((self._part, self._counts[self._part]), drawn)
        if wire.dumps(stored) == wire.dumps(drawn):
            return result
        if name == "shuffle":
            return overwrite(args[0], plain_copy(stored))
        return plain_copy(stored)


def _wrap(name: str) -> None:
    """Route one of NumPy's methods through `_draw`."""
    setattr(ScenarioGenerator, name, lambda self, *args, **named: self._draw(name, *args, **named))


for _name in dir(np.random.Generator):
    if not _name.startswith("_") and _name not in ("bit_generator", "spawn"):
        _wrap(_name)
