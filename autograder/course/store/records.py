"""The stored record of one grading: its result, and what that was made from."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from autograder import __version__
from autograder.errors import Unreadable
from autograder.results import FORMAT, HELD, Result

STOCK = "nbgrader"  # the engine of a grade that nbgrader made by itself
TIMESTAMP_FILE = "timestamp.txt"
# Written into a submission's folder by `autograder collect`.
RECEIPT_FILE = "collected.json"
# By this, nbgrader's exchange returns feedback to whoever submitted.
SECRET_FILE = "submission_secret.txt"
# The files that say when and how a submission came.
ARRIVAL_FILES = TIMESTAMP_FILE, SECRET_FILE, RECEIPT_FILE
MAX_ARRIVAL_BYTES = 1 << 20


@dataclass(frozen=True)
class Record:
    """A result with the digests of its inputs (see inputs.py).

    `work` has a digest of each answer, by which a mark is known to be for an earlier one, and `documents`
    one of each file that an answer may go on in. `dated` says whether the submission had a time of its own.
    `rules` is a digest of the assignment without its points, if other points would give the same verdicts.
    Only a record of version 0.1.0 has a `fingerprint`, in place of the digests; upgrade.py reads those.
    """

    result: Result
    assignment: Mapping[str, str]
    submission: str
    work: Mapping[str, str] = field(default_factory=dict)
    documents: Mapping[str, str] = field(default_factory=dict)
    dated: bool = False
    rules: str = ""
    engine: str = __version__
    fingerprint: str = ""

    @property
    def held(self) -> set[str]:
        """The cells whose lost points may be the grader's fault, and so await a marker."""
        return {check.function for check in self.result.checks if HELD in check.mistakes}

    def to_bytes(self) -> bytes:
        """The documented result file, with our own keys beside its list of submissions."""
        document = {
            "format": FORMAT,
            "engine": self.engine,
            "made_from": {"assignment": self.assignment, "submission": self.submission},
            "dated": self.dated,
            "rules": self.rules,
            "work": self.work,
            "documents": self.documents,
            "submissions": [self.result.to_dict()],
        }
        return json.dumps(document).encode()


def read_record(file: Path) -> Record | None:
    """Read a record. A missing or damaged one gives None, so that its student is graded again."""
    try:
        document = json.loads(file.read_bytes())
        made_from = document.get("made_from", {"assignment": {}, "submission": ""})
        return Record(
            result=Result.from_dict(document["submissions"][0]),
            assignment=dict(made_from["assignment"]),
            submission=made_from["submission"],
            work=dict(document.get("work", {})),
            documents=dict(document.get("documents", {})),
            dated=document.get("dated", bool(document.get("timestamp"))),
            rules=document.get("rules", ""),
            engine=document.get("engine", "0.1.0"),
            fingerprint=document.get("fingerprint", ""),
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError, AttributeError):
        return None


def read_arrival(folder: Path) -> dict[str, bytes]:
    """Read those of the ARRIVAL_FILES that a folder holds."""
    files = {}
    for name in ARRIVAL_FILES:
        try:
            status = os.lstat(os.path.join(folder, name))
        except (FileNotFoundError, NotADirectoryError):
            continue
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_ARRIVAL_BYTES:
            raise Unreadable(f"{name} is not a small, plain file")
        files[name] = (folder / name).read_bytes()
    return files


def read_receipt(folder: Path) -> dict[str, object]:
    """What `autograder collect` recorded in a folder, or nothing if the submission came another way."""
    try:
        return parse_receipt(read_arrival(folder))
    except Unreadable:
        return {}


def parse_receipt(files: Mapping[str, bytes]) -> dict[str, object]:
    """The receipt among a submission's ARRIVAL_FILES. A damaged one is empty."""
    try:
        receipt = json.loads(files.get(RECEIPT_FILE, b"{}"))
    except (ValueError, RecursionError):
        return {}
    return receipt if isinstance(receipt, dict) else {}
