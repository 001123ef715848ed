"""A CSV file that is edited in place: `csv.writer` would requote the cells that we must not touch."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from autograder.errors import UsageError

DELIMITERS = ",;\t"
NUMBER = re.compile(r"(?P<whole>[0-9]{1,9}|[0-9]{1,3}(?:[., ][0-9]{3}){1,2})(?:[.,](?P<part>[0-9]{1,9}))?")


@dataclass
class CsvLine:
    """One record, with its cells as typed. Indexing gives a cell's value, without quotes.

    `end` is its line break: empty at the end of the file, and None after a stray quote.
    """

    number: int
    cells: list[str]
    end: str | None
    delimiter: str

    def __getitem__(self, column: int) -> str:
        cell = self.cells[column].strip() if column < len(self.cells) else ""
        return cell[1:-1].replace('""', '"').strip() if cell.startswith('"') else cell

    @property
    def values(self) -> list[str]:
        """Every cell's value."""
        return [self[column] for column in range(len(self.cells))]

    def write(self, column: int, value: str) -> None:
        """Set a cell, with quotes if it had or needs them."""
        self.cells += [""] * (column + 1 - len(self.cells))
        if self.cells[column].startswith('"') or re.search(f'[{self.delimiter}"\r\n]', value):
            value = '"' + value.replace('"', '""') + '"'
        self.cells[column] = value

    def amount(self, column: int, thousands: bool = True) -> Decimal:
        """The cell's number. `thousands` says that its writer may group digits, so 1.000 is ambiguous."""
        found = NUMBER.fullmatch(self[column])
        if not found or (thousands and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", self[column])):
            raise UsageError(
                f"line {self.number}: cannot tell which number {self[column]!r} is; write it like 100 or 12.5"
            )
        return Decimal(re.sub(r"\D", "", found["whole"]) + "." + (found["part"] or "0"))


class CsvTable:
    """The lines of a CSV file, which can be written back byte for byte."""

    def __init__(self, data: bytes, delimiter: str) -> None:
        # Bytes that are not UTF-8 come back out as they went in.
        text = data.decode("utf-8", "surrogateescape")
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self.lines = list(_split(text[len(self._bom) :], delimiter))

    def below(self, header: CsvLine) -> list[CsvLine]:
        """The lines under the header that hold anything. A line that has slipped sideways is an error."""
        lines = [line for line in self.lines if line.number > header.number and any(line.values)]
        width = max(len(header.cells), min((len(line.cells) for line in lines), default=0))
        for line in header, *lines:
            if line.end is None:
                raise UsageError(f"line {line.number}: a quotation mark is not closed where its cell ends")
            if len(line.cells) > width or any(line.values[len(header.cells) :]):
                raise UsageError(f"line {line.number} has more cells than the header")
        return lines

    def to_bytes(self) -> bytes:
        """The file as it was read, but for the cells that were written."""
        text = "".join(line.delimiter.join(line.cells) + (line.end or "") for line in self.lines)
        return (self._bom + text).encode("utf-8", "surrogateescape")


def decimal_mark(numbers: Iterable[str]) -> str:
    """The decimal mark of the first number that has one, or a point, which every LMS reads."""
    for number in numbers:
        if (found := NUMBER.fullmatch(number)) and found["part"]:
            return number[found.start("part") - 1]
    return "."


def fold(title: str) -> str:
    """A title without case, spaces or punctuation: "Assignment 1" is `assignment1`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", title).casefold())


def same_name(first: str, second: str) -> bool:
    """Whether two names have the same letters, in any order: "Lee, Ann" is "annlee".

    Letters beyond ASCII do not count if a few others are left, since a spreadsheet may have damaged them.
    """
    whole = [sorted(fold(name)) for name in (first, second)]
    latin = [[letter for letter in letters if letter.isascii()] for letters in whole]
    return whole[0] == whole[1] or (latin[0] == latin[1] and sum(map(str.isalpha, latin[0])) >= 3)


def _split(text: str, delimiter: str) -> Iterator[CsvLine]:
    """Split the text into records. A line with a stray quote ends in one cell that holds the rest of it."""
    cell = re.compile(
        rf'(?P<cell> *+"(?>(?:[^"]++|"")*)" *+|(?! *")[^{delimiter}\r\n]*+)(?P<end>{delimiter}|\r\n?|\n|\Z)'
        r"|[^\r\n]*+(?:\r\n?|\n|\Z)"
    )
    cells: list[str] = []
    number, start = 1, 0
    for found in cell.finditer(text):
        cells.append(found[0] if found["end"] is None else found["cell"])
        if found["end"] != delimiter:
            yield CsvLine(number, cells, found["end"], delimiter)
            number += len(re.findall(r"\r\n?|\n", text[start : found.end()]))
            cells, start = [], found.end()
            if start == len(text):
                return
