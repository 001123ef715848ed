"""Lists the files that students' code may read: Python's and the system's libraries, less any secret."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]

_SYSTEM = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /etc/localtime
    /usr/share/zoneinfo /dev/urandom /proc/cpuinfo /sys/devices/system/cpu""".split()  # noqa: SIM905


def python_folders() -> list[str]:
    """List the folders that this Python imports and loads libraries from."""
    packages = [*site.getsitepackages(), *(path for path in sys.path if path.endswith("-packages"))]
    libraries = [sysconfig.get_path("stdlib"), *map(str, Path(sys.base_prefix).glob("lib*"))]
    return sorted({os.path.abspath(path) for path in [*libraries, *packages] if os.path.isdir(path)})


def library_files() -> list[str]:
    """List one file of each installed library that students are told they may import."""
    specs = map(importlib.util.find_spec, ("numpy", "matplotlib", "past", "tqdm", "torch"))
    return [spec.origin for spec in specs if spec and spec.origin]


def readable_paths() -> list[str]:
    """List all the files and folders that a confined function may read."""
    return sorted({*filter(os.path.exists, _SYSTEM), *python_folders()})


def package_copies(readable: Sequence[str] = ()) -> list[str]:
    """Find this package and its copies in other Pythons of the machine. Each holds the solutions."""
    copies = [PACKAGE, *(Path(folder, PACKAGE.name) for folder in python_folders())]
    for root in readable or readable_paths():
        for within in "", "lib/":
            copies += Path(root).glob(f"{within}python*/*-packages/{PACKAGE.name}")
    return sorted({str(copy.resolve()) for copy in copies if copy.exists()})


def hidden_paths(private: Iterable[str], readable: Sequence[str] = ()) -> list[str]:
    """List the secrets that lie within a readable path, and so have to be cut out of it."""
    roots = tuple(os.path.join(os.path.realpath(root), "") for root in readable or readable_paths())
    secrets = {*package_copies(readable), *map(os.path.realpath, private)}
    return sorted(path for path in secrets if os.path.join(path, "").startswith(roots))
