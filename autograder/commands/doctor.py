"""`autograder doctor`."""

from __future__ import annotations

import argparse
import importlib.metadata
import platform
from contextlib import closing

from autograder.errors import GraderError
from autograder.grading.assignment import KIT
from autograder.runner.processes import Settings
from autograder.runner.proof import open_runner

_METHODS = {
    "landlock": "Landlock for files, seccomp for everything else",
    "user": "an unprivileged user and file modes (this kernel has no Landlock), seccomp for everything else",
}


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    print(f"Python {platform.python_version()} on {platform.system()} {platform.release()}")
    for package in "numpy", "nbgrader", "torch", "distributed":
        found = next(iter(importlib.metadata.distributions(name=package)), None)
        print(package, found.version if found else "is not installed")
    try:
        with closing(
            open_runner(Settings("numpy", 1024, private=(str(KIT / "solutions"),)), False)
        ) as runner:
            print(f"Confinement: {_METHODS[runner.confinement]}.")
    except GraderError as error:
        print("Confinement: none. It needs Linux with seccomp, and Landlock (5.13 or later) or root.")
        print(error)
        return 3
    print("Tried just now: students' code can import, and cannot read the solutions, open a socket or fork.")
    return 0
