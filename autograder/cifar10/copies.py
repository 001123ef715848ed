"""Reading a copy of CIFAR-10, in either official layout, as verified binary batches."""

from __future__ import annotations

import hashlib
import pickletools
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from autograder.cifar10 import official
from autograder.errors import UsageError

EXPECTED = (
    f"Give {official.BINARY_FOLDER}, {official.PYTHON_FOLDER}, the folder that holds one of them, "
    "or the .tar.gz that it came in."
)


def is_complete(datasets: Path) -> bool:
    """Whether all of CIFAR-10 is in `datasets`, undamaged."""
    files = {name: datasets / official.BINARY_FOLDER / f"{name}.bin" for name in official.BATCHES}
    return all(file.is_file() and _is_genuine(name, file.read_bytes()) for name, file in files.items())


def install_copy(source: Path, datasets: Path) -> None:
    """Put the batches of a folder or an archive into `datasets`: all of them, or none."""
    if not source.exists():
        raise UsageError(f"{source} does not exist. {EXPECTED}")
    datasets.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cifar-10-partial-", dir=datasets) as scratch:
        staged = {}
        for filename, content in _folder_files(source) if source.is_dir() else _archive_files(source):
            name = filename.removesuffix(".bin")
            records = content if filename.endswith(".bin") else _records_from_pickle(content)
            if not _is_genuine(name, records):
                raise UsageError(f"{filename} in {source} is damaged, or not CIFAR-10's: its hash differs.")
            staged[name] = Path(scratch, f"{name}.bin")
            staged[name].write_bytes(records)
        if missing := [name for name in official.BATCHES if name not in staged]:
            raise UsageError(f"{source} lacks {', '.join(missing)}. {EXPECTED}")
        (datasets / official.BINARY_FOLDER).mkdir(exist_ok=True)
        for file in staged.values():
            file.replace(datasets / official.BINARY_FOLDER / file.name)


def _is_genuine(name: str, records: bytes) -> bool:
    return hashlib.sha256(records).hexdigest() == official.BATCHES[name]


def _folder_files(source: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each batch in a folder, in either layout."""
    for name in official.BATCHES:
        places = (
            source / f"{name}.bin",
            source / name,
            source / official.BINARY_FOLDER / f"{name}.bin",
            source / official.PYTHON_FOLDER / name,
        )
        if file := next(filter(Path.is_file, places), None):
            yield file.name, file.read_bytes()


def _archive_files(source: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each batch in a tar file. None is extracted, so their paths are harmless."""
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                filename = PurePosixPath(member.name).name
                wanted = member.isfile() and filename.removesuffix(".bin") in official.BATCHES
                if wanted and (file := archive.extractfile(member)):
                    yield filename, file.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise UsageError(f"{source} is not a whole tar archive. {EXPECTED}") from error


def _records_from_pickle(content: bytes) -> bytes:
    """A batch of the Python layout as binary records, or nothing if it is not one.

    Unpickling can run code, so this only scans the pickle's literals: the pixels are its one string of
    that length, and the labels are the small integers after the key "labels". The hash of the result
    then vouches for the reading too.
    """
    count = official.RECORDS_PER_BATCH
    pixels, labels, key = b"", bytearray(), ""
    try:
        for opcode, value, _ in pickletools.genops(content):
            if isinstance(value, str):
                key = value
                if len(value) == count * official.PIXELS:
                    pixels = value.encode("latin-1")
            elif key == "labels" and opcode.name == "BININT1" and value is not None:
                labels.append(value)
        planes = np.frombuffer(pixels, np.uint8).reshape(count, official.PIXELS)
        return np.column_stack([np.frombuffer(labels, np.uint8), planes]).tobytes()
    except ValueError:
        return b""
