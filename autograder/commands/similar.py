"""`autograder similar`: the pairs of submissions that are most alike."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from autograder.commands import add_assignment_option
from autograder.course.layout import Course
from autograder.files import write_whole
from autograder.outputs.text import one_line
from autograder.similar import rank
from autograder.targets import check_target

FORMAT = 1
SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all the ranked pairs as JSON")
    add_assignment_option(parser)


def run(args: argparse.Namespace) -> int:
    """Rank the class's pairs, and print the closest."""
    course = Course.here(args.assignment)
    if args.json:
        check_target(args.json, course.private_paths)
    ranking = rank(course)
    count, shown = len(ranking.compared), ranking.pairs[:SHOWN]
    print(f"Compared {count} of {count + len(ranking.left_out)} submissions.")
    if shown:
        print(f"\nThe pairs that are most alike ({len(shown)} of {len(ranking.pairs)}):")
        for pair in shown:
            print(f"  {pair.score:.2f}  {'  '.join(map(one_line, pair.students))}")
        print("A score is a reason to read a pair, and no proof of copying: honest answers can be alike.")
    elif count > 1:
        print("No two have much in common beyond the handout and what many in the class share.")
    if ranking.left_out:
        print("\nLeft out:")
        for student, cause in ranking.left_out.items():
            print(one_line(f"  {student}: {cause}"))
    if args.json:
        pairs = list(map(asdict, ranking.pairs))
        document = {"format": FORMAT, "pairs": pairs, "left_out": ranking.left_out}
        write_whole(args.json, json.dumps(document).encode() + b"\n")
        print(f"\nWrote {args.json}")
    return 0
