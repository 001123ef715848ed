"""The subcommands. Each is a module with `configure(parser)`, and `run(args)` that returns the exit code."""

import argparse
from collections.abc import Mapping


def add_assignment_option(parser: argparse.ArgumentParser) -> None:
    """Add --assignment, which most commands take."""
    parser.add_argument(
        "--assignment", default="assignment1", metavar="NAME", help="the assignment's folder (%(default)s)"
    )


def print_commands(purposes: Mapping[str, str]) -> None:
    """Print commands to run next, each with its purpose as a comment."""
    width = max(map(len, purposes))
    for command, purpose in purposes.items():
        print(f"  {command:<{width}}  # {purpose}")
