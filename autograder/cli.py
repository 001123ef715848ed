"""The `autograder` command. Each subcommand is a module of `autograder.commands`."""

from __future__ import annotations

import argparse
import importlib
import sys
import traceback

from autograder.errors import GraderError, UsageError
from autograder.outputs.terminal import tolerate_any_console
from autograder.startup import loading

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
    argv = sys.argv[1:] if argv is None else argv
    tolerate_any_console()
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
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except UsageError as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 2
    except (GraderError, OSError) as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 3
    except KeyboardInterrupt:
        print("autograder: interrupted", file=sys.stderr)
        return 130
    except Exception:
        # Python's own exit code, 1, would read as "a submission fell short".
        traceback.print_exc()
        return 3
