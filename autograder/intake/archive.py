"""Reads an untrusted zip: in bounded time and memory, with safe names and no links."""

from __future__ import annotations

import hashlib
import io
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Unreadable

MAX_DEPTH = 20
MAX_PATH_BYTES = 700
_CHUNK = 1 << 20
_INDEX_BYTES_PER_MEMBER = 200
# What `zipfile` lets out on damaged input. A bad offset is an OSError, or a ValueError if huge.
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, RuntimeError)


@dataclass
class Allowance:
    """How much may still be unpacked. `zipfile` never yields more than a member's stated size."""

    members: int
    megabytes: int
    _members_spent: int = 0
    _bytes_spent: int = 0

    def spend(self, members: int = 0, size: int = 0) -> None:
        """Count these members and bytes. Raises Unreadable if they would pass a limit."""
        if self._members_spent + members > self.members:
            raise Unreadable(f"it holds more than the limit of {self.members:,} files")
        if self._bytes_spent + size > self.megabytes << 20:
            raise Unreadable(f"it unpacks to more than the limit of {self.megabytes:,} MB")
        self._members_spent += members
        self._bytes_spent += size


class _Bounded(io.BufferedReader):
    """A file that refuses a very long read.

    `zipfile` reads the whole index in one call, before its members can be counted.
    """

    allowance: Allowance

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > 2 * _CHUNK + self.allowance.members * _INDEX_BYTES_PER_MEMBER:
            raise Unreadable(f"its index is too long for the limit of {self.allowance.members:,} files")
        return super().read(size)


@contextmanager
def open_archive(path: Path, allowance: Allowance, names: str = "cp437") -> Iterator[zipfile.ZipFile]:
    """Open a zip, and charge its members to the allowance.

    `names` is the encoding of the names that are not flagged as UTF-8.
    """
    with _Bounded(io.FileIO(path)) as file:
        file.allowance = allowance
        with _reading("it is not a whole zip file"):
            archive = zipfile.ZipFile(file, metadata_encoding=names)
        allowance.spend(members=len(archive.infolist()))
        yield archive


def files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The members, without folders and the metadata files of macOS and Windows."""
    ignored = re.compile(r"(^|[/\\])(__MACOSX[/\\]|\._|\.DS_Store$|Thumbs\.db$)|[/\\]$")
    return [member for member in archive.infolist() if not ignored.search(member.filename)]


def member_parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    """The parts of a member's path. Raises Unreadable unless it is a plain file with a safe name."""
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        raise Unreadable("it is a link or a device, not a file")
    return split_path(member.filename)


def split_path(name: str) -> tuple[str, ...]:
    """The parts of a path from any system. Raises Unreadable if it leaves its folder or is too long."""
    parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
    if not parts or ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
        raise Unreadable("its name leads outside its folder")
    if len(parts) > MAX_DEPTH or len(name.encode()) > MAX_PATH_BYTES:
        raise Unreadable(f"its name is over {MAX_PATH_BYTES} bytes long or {MAX_DEPTH} folders deep")
    return parts


def extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: Path) -> str:
    """Write a member to a new file, and return its SHA-256.

    A full disk stays an OSError: it is not the zip's fault.
    """
    digest = hashlib.sha256()
    with file.open("xb") as target:
        for chunk in _chunks(archive, member):
            digest.update(chunk)
            target.write(chunk)
    return digest.hexdigest()


def read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's bytes. Raises Unreadable if it is damaged or encrypted."""
    return b"".join(_chunks(archive, member))


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    # `zipfile` would inflate a block of bzip2 or LZMA whole, however large.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        raise Unreadable(f"{member.filename} is encrypted, or not compressed with Deflate")
    with _reading(f"{member.filename} is damaged"), archive.open(member) as source:
        while chunk := source.read(_CHUNK):
            yield chunk


@contextmanager
def _reading(failure: str) -> Iterator[None]:
    """Turn the errors of a damaged zip into Unreadable, with the message `failure`."""
    try:
        yield
    except _DAMAGE as error:
        raise Unreadable(f"{failure} ({str(error)[:200]})") from error
