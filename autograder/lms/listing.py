"""Prints lists that quote students' names and files, which must not steer the terminal."""

from collections.abc import Sequence

LINE_LENGTH = 400


def plain(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def show(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(f"\n{title} ({len(lines)}):")
        for line in lines:
            print(f"  - {plain(line[:LINE_LENGTH])}{'...' * (len(line) > LINE_LENGTH)}")
