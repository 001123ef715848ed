"""Releases assignments and feedback through whichever exchange nbgrader is configured with.

The exchange's own classes do the sending. They are shown a temporary course that holds what is to be sent.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from nbgrader.exchange import ExchangeFactory

from autograder.course.seam.exchange.assignment import ReleaseAssignment
from autograder.course.seam.exchange.feedback import ReleaseFeedback
from autograder.course.seam.exchange.step import ExchangeStep
from autograder.course.seam.methods import replace_method


def install() -> None:
    """Put our steps around the exchange's own.

    Which exchange that is gets settled when a command runs, after every config file has been read.
    """
    replace_method(ExchangeFactory, "ReleaseAssignment", partial(_make, ReleaseAssignment))
    replace_method(ExchangeFactory, "ReleaseFeedback", partial(_make, ReleaseFeedback))


def _make(
    step: type[ExchangeStep], factory: ExchangeFactory, original: Callable[..., Any], *args: Any, **named: Any
) -> Any:
    """Make the configured exchange's object as nbgrader does, and have `step` start it."""
    exchange = original(*args, **named)
    exchange.start = step(exchange, factory).start
    return exchange
