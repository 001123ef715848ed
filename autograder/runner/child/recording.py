"""Replays a stand-in's answers from a script, so that a long run needs no exchange for each of its calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def recorded(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function whose first argument is a callable, so that it takes a script in that place.

    A script is a tuple of arrays, and the callable's n-th answer holds the n-th row of each. The wrapper
    returns the function's value, and for each of the callable's parameters a stack of what it was given.
    A call past the script's end, by keyword or with other shapes than the first raises an exception.
    """

    def wrapper(script: tuple[np.ndarray, ...], *args: Any) -> tuple[Any, list[np.ndarray]]:
        calls: list[list[np.ndarray]] = []

        def stand_in(*given: Any) -> tuple[Any, ...]:
            answer = tuple([column[len(calls)] for column in script])
            calls.append([np.array(item) for item in given])
            return answer

        value = function(stand_in, *args)
        return value, [np.array(column) for column in zip(*calls, strict=True)]

    return wrapper
