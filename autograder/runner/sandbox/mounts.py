"""Builds a private file tree that holds only what students' code may use."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from autograder.runner.sandbox.limits import checked, libc

# The tree covers a folder that every Linux has and the server does not use, so none is left to remove.
ROOT = "/sys"
TEMPORARY = "/tmp", "/var/tmp", "/dev/shm"

_CLONE_NEWNS = 0x20000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _MOUNT_ATTR_RDONLY, _AT_FDCWD, _AT_RECURSIVE = 442, 1, -100, 0x8000


def build_tree(readable: Sequence[str], hidden: Sequence[str], *, spare_bytes: int = 0) -> None:
    """Mount the tree at ROOT, where only this process and its children see it.

    With `spare_bytes`, it has TEMPORARY folders of its own, which hold that much together.
    Raises OSError where root may not mount, as in most containers.
    """
    checked(libc.unshare(_CLONE_NEWNS), "make a mount namespace")
    _mount("none", Path("/"), flags=_MS_REC | _MS_PRIVATE)
    sources = {path: os.open(path, os.O_PATH) for path in sorted(set(map(os.path.realpath, readable)))}
    umask = os.umask(0o022)
    try:
        _mount("tmpfs", Path(ROOT), kind="tmpfs", options=f"mode=755,size={spare_bytes or 1 << 20}")
        for folder in map(_inside, TEMPORARY if spare_bytes else ()):
            folder.mkdir(parents=True)
            folder.chmod(0o1777)
        # Everything is created before the first bind, so nothing can be created in a real folder.
        for path, source in sources.items():
            _inside(path).parent.mkdir(parents=True, exist_ok=True)
            if os.path.isdir(f"/proc/self/fd/{source}"):
                _inside(path).mkdir(exist_ok=True)
            else:
                _inside(path).touch()
        links = {path for path in readable if path not in sources}
        for link in links:
            if not links.intersection(map(str, Path(link).parents)):
                _inside(link).parent.mkdir(parents=True, exist_ok=True)
                _inside(link).symlink_to(os.path.realpath(link))
        closed_file, closed_folder = _inside("/.file"), _inside("/.folder")
        closed_file.touch(mode=0)
        closed_folder.mkdir(mode=0)
        for path, source in sources.items():
            _mount(f"/proc/self/fd/{source}", _inside(path), flags=_MS_BIND | _MS_REC)
        for secret in map(_inside, hidden):
            if secret.exists():
                _mount(str(closed_folder if secret.is_dir() else closed_file), secret, flags=_MS_BIND)
    finally:
        os.umask(umask)
        for source in sources.values():
            os.close(source)


def set_read_only(path: str, read_only: bool) -> None:
    """Make a real path of the tree, with what is mounted below it, read-only or writable again."""
    to_set, to_clear = (_MOUNT_ATTR_RDONLY, 0) if read_only else (0, _MOUNT_ATTR_RDONLY)
    changes = (ctypes.c_uint64 * 4)(to_set, to_clear)
    target = os.fsencode(_inside(path))
    size = ctypes.c_size_t(ctypes.sizeof(changes))
    checked(libc.syscall(_MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, changes, size), f"protect {path}")


def enter_tree() -> None:
    """Make the tree this process's root, and stay in the working directory."""
    folder = os.getcwd()
    os.chroot(ROOT)
    os.chdir(folder)


def _inside(path: str) -> Path:
    """Return where a real path lies in the tree."""
    return Path(ROOT + path)


def _mount(source: str, target: Path, flags: int = 0, kind: str = "", options: str = "") -> None:
    result = libc.mount(
        os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode()
    )
    checked(result, f"mount {target}")
