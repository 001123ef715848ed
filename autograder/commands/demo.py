"""`autograder demo`: the main job, on an example class."""

import argparse
from pathlib import Path

from autograder.demo.run import run_demo


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "folder", type=Path, nargs="?", default="demo-course", metavar="DIR", help="by default, %(default)s"
    )


def run(args: argparse.Namespace) -> int:
    """Make the example course and grade it."""
    run_demo(args.folder)
    return 0
