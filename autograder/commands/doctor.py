"""`autograder doctor`: what this machine has installed, and how it confines students' code."""

from __future__ import annotations

import argparse
import importlib.metadata
import platform
from contextlib import closing
from pathlib import Path

from autograder.errors import GraderError
from autograder.grading.loading.kit import solution_folders
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_confined


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no arguments."""


def run(args: argparse.Namespace) -> int:
    """Print the versions, and try the confinement. The exit code is 3 if there is none."""
    print(f"Python {platform.python_version()} on {platform.system()} {platform.release()}")
    for package in "numpy", "nbgrader", "torch", "distributed":
        found = next(iter(importlib.metadata.distributions(name=package)), None)
        print(package, found.version if found else "is not installed")
    solutions = [str(path) for path in solution_folders(Path.cwd()) if path.is_dir()]
    try:
        with closing(open_confined(Settings("numpy", 1024, private=tuple(solutions)))) as runner:
            if runner.confinement == "landlock":
                files = "Landlock"
            elif runner.sees_whole_disk:
                files = "an unprivileged user and file modes"
            else:
                files = "an unprivileged user who sees only the libraries"
    except GraderError as error:
        print(f"Confinement: none.\n{error}")
        return 3
    print(f"Confinement: for files, {files}; seccomp for everything else.")
    print("Tried just now: students' code can import, and cannot read the solutions, open a socket or fork.")
    return 0
