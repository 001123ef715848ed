"""The `autograder` command. Each subcommand is a module of `autograder.commands`."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
import traceback

from autograder.errors import GraderError, UsageError
from autograder.outputs.terminal import tolerate_any_console
from autograder.startup import loading, reuse_large_blocks

COMMANDS = {
    "demo": "make a course and grade an example class",
    "init": "make a course, join an nbgrader course, or refresh one",
    "new": "start an assignment from solutions/NAME.py",
    "audit": "list wrong versions of the solution that the checks let through",
    "release": "build the students' handout",
    "collect": "unpack a Canvas or Moodle download into submitted/",
    "grade": "grade notebooks, .py files or folders",
    "extend": "give one student a later deadline",
    "mark": "open the pages for marking a class by question",
    "report": "write the class page",
    "similar": "rank the pairs of submissions that are most alike",
    "export": "fill a Canvas or Moodle roster with the grades",
    "gradescope": "build the autograder zip for Gradescope",
    "data": "fetch all of CIFAR-10",
    "doctor": "show what this machine can confine",
}


def main(argv: list[str] | None = None) -> int:
    """Run the subcommand that the arguments name, and return its exit code."""
    tolerate_any_console()
    reuse_large_blocks()
    args = _parse(sys.argv[1:] if argv is None else argv)
    try:
        code = args.run(args)
        print(end="", flush=True)  # a closed pipe shows here, and not while Python exits
        return code
    except UsageError as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 2
    except (GraderError, OSError) as error:
        if isinstance(error, BrokenPipeError) and _output_is_closed():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for what is still buffered
            return 141  # as a shell reports a command that `head` has cut short
        print(f"autograder: {error}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("autograder: interrupted", file=sys.stderr)
        return 130
    except Exception:
        # Python's own exit code, 1, would read as "a submission fell short".
        traceback.print_exc()
        return 3


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="autograder", description="Grade numerical assignments.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported: nbgrader alone takes seconds to load.
        if argv[:1] == [name]:
            with loading():
                command = importlib.import_module(f"autograder.commands.{name}")
            command.configure(subparser)
            subparser.set_defaults(run=command.run)
    return parser.parse_args(argv)


def _output_is_closed() -> bool:
    """Whether standard output has lost its reader. Any other broken pipe is a failure, and is reported."""
    try:
        print(flush=True)
    except BrokenPipeError:
        return True
    return False
