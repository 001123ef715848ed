"""The main loop of a child, which runs a student's code on request. The grader trusts none of its replies."""

from __future__ import annotations

import importlib
import os
import random
import sys
import threading
import warnings
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from autograder.runner import wire
from autograder.runner.child.autograd import autograd_fault
from autograder.runner.child.calling import OUT_OF_MEMORY, ObservedFunction, Outcome
from autograder.runner.child.emulation import emulate_sandbox
from autograder.runner.child.namespace import Namespace, import_library
from autograder.runner.values import plain_copy


def prepare(setup: IO[bytes]) -> dict[str, Any]:
    """Read the grader's settings, and load what every submission needs."""
    settings = wire.read(setup)
    warnings.simplefilter("ignore")
    np.random.seed(0)
    if settings["arrays"] == "torch":
        importlib.import_module("torch").manual_seed(0)
    for name in settings["preload"]:
        import_library(name)
    return settings


def serve(requests: IO[bytes], replies: IO[bytes], settings: dict[str, Any]) -> None:
    """Answer requests until the grader hangs up."""
    shared = settings["shared"]
    # Code that draws from the global streams must get the same grade each time.
    random.seed(0)
    lock = threading.Lock()  # the student's threads share one connection

    def callback(number: int) -> Callable[..., Any]:
        """Make the function that calls one of the grader's across the connection."""

        def remote(*args: Any, **kwargs: Any) -> Any:
            request = ("callback", number, *plain_copy((args, kwargs)))
            with lock:
                wire.write(replies, request)
                value, complaint = wire.read(requests)
            if complaint:
                raise TypeError(complaint)
            return value

        return remote

    wire.write(replies, autograd_fault(settings["arrays"]) or "ready")
    namespace = Namespace(settings["arrays"], settings["packages"])
    picked: ObservedFunction | None = None
    scratch = os.getcwd()
    try:
        while True:
            match wire.read(requests, shared, callback):
                case ("enter", dict(workspace)):
                    namespace.enter(**workspace)
                    if settings["emulate_sandbox"]:
                        emulate_sandbox(scratch)
                    outcomes = [Outcome()]
                case ("run", place, line, source, stub):
                    outcomes = [namespace.run(place, line, source.tobytes().decode(), stub=stub)]
                case ("pick", name):
                    picked, *outcomes = namespace.pick(name)
                case ("perform", *operation):
                    outcomes = [namespace.host.perform(*operation)]
                case ("call", calls, mode) if picked:
                    outcomes = _call_each(picked, calls, mode)
                case ("search", verb, *args) if picked:
                    outcomes = [Outcome(getattr(namespace.search, verb)(picked.function, *args))]
                case ("inspect",) if picked:
                    outcomes = [picked.inspect()]
            try:
                wire.write(replies, ("done", *map(Outcome.to_message, outcomes)))
            except wire.WireError:
                too_large = Outcome(wire.Opaque("very large value")).to_message()
                wire.write(replies, ("done", *[too_large] * len(outcomes)))
    except BaseException as error:
        os._exit(OUT_OF_MEMORY if isinstance(error, MemoryError) else 1)


def _call_each(function: ObservedFunction, calls: list[tuple[Any, ...]], mode: str) -> list[Outcome]:
    """Make the calls in turn. Filling the memory takes a while, so one MemoryError answers for the rest."""
    outcomes: list[Outcome] = []
    for args in calls:
        if outcomes and outcomes[-1].error == "MemoryError":
            outcomes.append(outcomes[-1])
        else:
            outcomes.append(function.call(args, mode))
    return outcomes


def silence() -> None:
    """Point the standard streams at nothing, so that printing is harmless and reading ends at once."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(null, descriptor)
    os.close(null)


def main() -> None:
    """Run an unconfined child, which has the grader on its standard input and output."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    settings = prepare(requests)
    silence()
    if sys.platform == "linux":
        from autograder.runner.sandbox.limits import die_with_parent, restrict_resources

        die_with_parent()
        restrict_resources(settings["memory_mb"])
    elif sys.platform == "win32":
        from autograder.runner.sandbox.windows import die_with

        die_with(settings["grader"])
    serve(requests, replies, settings)
