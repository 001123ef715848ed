"""One module a subcommand, each with `configure(parser)` and `run(args) -> exit code`."""

import argparse


def add_assignment_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--assignment", default="assignment1", metavar="NAME", help="the assignment's folder (%(default)s)"
    )
