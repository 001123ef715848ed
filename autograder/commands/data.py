"""`autograder data`: put all of CIFAR-10 beside the sample."""

import argparse
from pathlib import Path

import autograder
from autograder.cifar10 import official
from autograder.cifar10.batch import SAMPLE
from autograder.cifar10.splits import obtain
from autograder.datasets import find_dataset
from autograder.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "--from",
        dest="copy",
        type=Path,
        metavar="PATH",
        help="use this copy instead of downloading: a folder or a .tar.gz, in either official layout",
    )


def run(args: argparse.Namespace) -> int:
    """Download or copy CIFAR-10 into the course's datasets/, and verify it."""
    datasets = find_dataset(Path.cwd(), SAMPLE).parent
    if datasets.is_relative_to(Path(autograder.__file__).resolve().parent):
        # No course would find it inside the installed package, and uninstalling would leave it behind.
        raise UsageError(
            "this is not a course that uses CIFAR-10: go to one, or make one with `autograder init DIR`"
        )
    obtain(datasets, args.copy)
    print(f"All of CIFAR-10 is in {datasets / official.BINARY_FOLDER}, verified.")
    print("In the notebook, load it with full=True.")
    return 0
