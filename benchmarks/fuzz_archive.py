"""Fuzzes the reading of LMS downloads under a memory cap, and keeps each input that fails.

python benchmarks/fuzz_archive.py [--seconds 600] [--seed 0] [--keep FOLDER]
"""

from __future__ import annotations

import argparse
import io
import os
import random
import resource
import signal
import stat
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from autograder.errors import Unreadable
from autograder.lms.download import open_download, unpack

MEMORY_MB = 512
CPU_SECONDS = 5
OWNERS = ["a_1_2_", "é_b_LATE_1_3_", "LATE_anon_aB3xZ_4_", "李_5_assignsubmission_file/", ""]
OWNERS += ["A B_6_assignsubmission_file_", "A B_6_assignsubmission_file_/"]
OWNERS += ["team_1_7_8_", "c9_question_7_5_", "Default group_assignsubmission_file/"]
PIECES = ["svm.ipynb", "svm-1.ipynb", "a.py", "a.zip", ".zip", "a-unzipped", "collected.json", ".superseded"]
PIECES += [
    "TIMESTAMP.TXT",
    "/",
    "/",
    "\\",
    "..",
    "../",
    ".",
    " ",
    "C:",
    "\0",
    "\n",
    "李" * 90,
    "a/" * 9,
    "_7_",
]
EXTREMES = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\xff\xff",
    b"\x01\x00\x18\x00",
    b"\x0c\0",
]


def make_zip(rng: random.Random, nested: bool = False) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for _ in range(rng.randint(1, 6)):
            name = "".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3, 6])))
            data = rng.choice([b"", b"{}", rng.randbytes(40), bytes(20_000)])
            if not nested and rng.random() < 0.3:
                name, data = name + ".zip", make_zip(rng, nested=True)
            member = zipfile.ZipInfo(("" if nested else rng.choice(OWNERS)) + name)
            member.filename = member.filename or "_"
            member.compress_type = rng.choices([0, 8, zipfile.ZIP_BZIP2], [10, 10, 1])[0]
            member.external_attr = rng.choices([0, stat.S_IFREG, stat.S_IFLNK], [5, 5, 1])[0] << 16
            with archive.open(member, "w", force_zip64=rng.random() < 0.2) as file:
                file.write(data)
    return damage(rng, buffer.getvalue())


def damage(rng: random.Random, whole: bytes) -> bytes:
    data = bytearray(whole)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 8])):
        # Most of what can go wrong is in the records, each of which begins with "PK".
        at = max(data.find(b"PK", rng.randrange(len(data) + 1)), 0) + rng.randrange(60)
        patch = rng.choice([*EXTREMES, rng.randbytes(1), rng.randbytes(1), rng.randbytes(8)])
        data[at : at + rng.choice([len(patch)] * 8 + [0, 500])] = patch
    return bytes(data)


def attempt(data: bytes) -> str:
    """Reads a download as `collect` does. Anything but `Unreadable` is a finding."""
    with tempfile.TemporaryDirectory() as scratch:
        file, root = Path(scratch, "download.zip"), Path(scratch, "a", "b", "c")
        file.write_bytes(data)
        root.mkdir(parents=True)
        outcome, folders = "refused", []
        with suppress(Unreadable), open_download(file) as download:
            for number, uploads in enumerate(download.students):
                folders.append(root / str(number))
                with suppress(Unreadable):
                    unpack(download.archive, uploads, folders[-1])
                    outcome = "unpacked"
        for path in Path(scratch).rglob("*"):
            assert not path.is_symlink(), path
            assert path == file or root.is_relative_to(path) or any(map(path.is_relative_to, folders)), path
            assert path.name.casefold() not in ("collected.json", "timestamp.txt"), path
    return outcome


def hang(*_: object) -> None:
    # Not TimeoutError: that is an OSError, which the reader takes for damage.
    raise AssertionError(f"one input took {CPU_SECONDS} s of CPU")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir()))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_MB << 20, MEMORY_MB << 20))
    signal.signal(signal.SIGPROF, hang)
    rng, end = random.Random(args.seed), time.monotonic() + args.seconds
    outcomes: Counter[str] = Counter()
    while time.monotonic() < end:
        data = make_zip(rng)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            outcomes[attempt(data)] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            finding = f"{type(error).__name__}-{os.path.basename(place.filename)}-{place.lineno}"
            if finding not in outcomes:
                (args.keep / f"{finding}.zip").write_bytes(data)
                traceback.print_exc()
            outcomes[finding] += 1
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{outcomes.total():,} inputs in {time.process_time():.0f} s of CPU: {dict(outcomes)}")
    return int(bool(outcomes.keys() - {"refused", "unpacked"}))


if __name__ == "__main__":
    raise SystemExit(main())
