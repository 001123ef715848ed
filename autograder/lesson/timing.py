"""Times a function in a notebook."""

import timeit
from collections.abc import Callable
from typing import Any


def best_time(function: Callable[..., Any], *args: Any, repeat: int = 3) -> float:
    """The seconds that the fastest of a few calls takes."""
    return min(timeit.repeat(lambda: function(*args), number=1, repeat=repeat))
