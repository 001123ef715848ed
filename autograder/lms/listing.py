"""Prints lists that quote students' names and files, which must not steer the terminal."""

from collections.abc import Sequence

from autograder.outputs.text import printable

LINE_LENGTH = 400


def plain(text: str) -> str:
    return printable(" ".join(text.split()))


def show(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title} ({len(lines)}):")
        for line in lines:
            print(f"  - {plain(line[:LINE_LENGTH])}{'...' * (len(line) > LINE_LENGTH)}")
