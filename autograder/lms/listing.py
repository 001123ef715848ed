"""Prints lists that quote students' names and files, which must not steer the terminal."""

from collections.abc import Sequence

from autograder.outputs.text import printable

LINE_LENGTH = 400


def single_spaced(text: str) -> str:
    """The text on one line with single spaces, safe to print."""
    return printable(" ".join(text.split()))


def print_list(title: str, lines: Sequence[str], advice: str = "") -> None:
    """Print a titled list with its count, and then any advice. An empty list prints nothing."""
    if not lines:
        return
    print(f"\n{title} ({len(lines)}):")
    for line in lines:
        ellipsis = "..." if len(line) > LINE_LENGTH else ""
        print(f"  - {single_spaced(line[:LINE_LENGTH])}{ellipsis}")
    if advice:
        print(f"  {advice}")
