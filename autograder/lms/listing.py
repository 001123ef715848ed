"""Prints lists that quote students' names and files, which must not steer the terminal."""

from collections.abc import Sequence

from autograder.outputs.text import printable

LINE_LENGTH = 400


def single_spaced(text: str) -> str:
    return printable(" ".join(text.split()))


def print_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title} ({len(lines)}):")
        for line in lines:
            print(f"  - {single_spaced(line[:LINE_LENGTH])}{'...' * (len(line) > LINE_LENGTH)}")
