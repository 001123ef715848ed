"""Confinement on Linux: Landlock or another user id for files, and seccomp for the rest."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS

from autograder.errors import GraderError
from autograder.runner import mounts
from autograder.runner.limits import checked, die_with_parent, libc, restrict_resources
from autograder.runner.syscalls import load_filter, require_seccomp

LANDLOCK, USER = "landlock", "user"
NOBODY = 65534

_CAPABILITY_VERSION_3 = 0x20080522


def choose_method() -> str:
    """How this machine keeps a child away from files. Raises GraderError if it cannot confine one."""
    require_seccomp()
    with suppress(OSError):  # a container's own filter answers EPERM
        if landlockpy.supported():
            return LANDLOCK
    if os.geteuid() != 0:
        raise GraderError(
            "Landlock is missing or blocked here, and without it only root can confine code: grade as root, "
            "or on Linux 5.13 or later with Landlock enabled (and allowed by the container, if there is one)"
        )
    return USER


class Sandbox:
    """The rules, set up once in the warm server. Each child calls `enter` before it sees code."""

    def __init__(
        self, *, method: str, readable: Sequence[str], hidden: Sequence[str], program: str, memory_mb: int
    ) -> None:
        """`program` is the seccomp filter, in hexadecimal. The working directory is the scratch folder."""
        self._scratch, self._memory_mb, self._program = os.getcwd(), memory_mb, bytes.fromhex(program)
        self._landlock = _landlock_rules(self._scratch, readable, hidden) if method == LANDLOCK else None
        self.sees_whole_disk = method == USER
        if method == USER:
            with suppress(OSError):  # file modes are then all there is, and the proof insists on them
                mounts.build_tree([*readable, os.devnull, self._scratch], hidden)
                self.sees_whole_disk = False

    def enter(self, keep: Sequence[int]) -> None:
        """Confine this process for good, closing every descriptor above 2 but those in `keep`."""
        os.setsid()
        restrict_resources(self._memory_mb)
        # Not os.closerange: where close_range(2) is missing, it tries every possible number in turn.
        inherited = set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, *keep}
        if self._landlock:
            self._landlock.restrict()
            self._landlock.close()
        else:
            self._become_nobody()
        for descriptor in inherited:
            with suppress(OSError):  # the listing's own, and Landlock's, are closed already
                os.close(descriptor)
        header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
        checked(libc.capset(header, no_capabilities), "drop capabilities")
        die_with_parent()  # after the change of user, which clears it
        load_filter(self._program)

    def _become_nobody(self) -> None:
        try:
            if not self.sees_whole_disk:
                os.chroot(mounts.ROOT)
                os.chdir(self._scratch)
            os.chown(self._scratch, NOBODY, NOBODY)
            os.setgroups([])
            os.setresgid(NOBODY, NOBODY, NOBODY)
            os.setresuid(NOBODY, NOBODY, NOBODY)
        except OSError as error:
            raise GraderError(
                f"without Landlock it has to run as user {NOBODY}, which this container forbids "
                f"({error.strerror}): give the container that user id and the capabilities CHOWN, SETUID, "
                "SETGID, SYS_CHROOT and KILL"
            ) from None


def _landlock_rules(scratch: str, readable: Sequence[str], hidden: Sequence[str]) -> landlockpy.Ruleset:
    rules = landlockpy.Ruleset()
    above = {str(parent) for path in hidden for parent in Path(path).parents}
    for root in set(map(os.path.realpath, readable)):
        for path, access in _grants(root, set(hidden), above):
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, access)
    write = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    rules.allow_path(os.devnull, write)
    rules.allow_path(scratch, write | AccessFS.READ_DIR | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE)
    return rules


def _grants(path: str, hidden: set[str], above: set[str]) -> Iterator[tuple[str, AccessFS]]:
    """Landlock cannot deny a subfolder, so a folder with a secret below is granted entry by entry."""
    if path in hidden:
        return
    if path not in above:
        yield path, AccessFS.READ_FILE | AccessFS.READ_DIR if os.path.isdir(path) else AccessFS.READ_FILE
        return
    yield path, AccessFS.READ_DIR
    for entry in os.scandir(path):
        if not entry.is_symlink():  # a link's target needs a grant of its own
            yield from _grants(entry.path, hidden, above)
