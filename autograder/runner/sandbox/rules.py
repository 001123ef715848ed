"""Confines a process on Linux: Landlock or another user id for files, and seccomp for the rest."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS

from autograder.errors import GraderError
from autograder.runner.sandbox import mounts
from autograder.runner.sandbox.limits import checked, die_with_parent, libc, restrict_resources
from autograder.runner.sandbox.syscalls import load_filter, require_seccomp

LANDLOCK, USER = "landlock", "user"
NOBODY = 65534
READ = AccessFS.READ_FILE | AccessFS.READ_DIR

_OF_FILES = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.EXECUTE
_CAPABILITY_VERSION_3 = 0x20080522


def choose_method() -> str:
    """Return how this machine keeps a child from files: LANDLOCK or USER. Raises GraderError if it cannot."""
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
    """The rules for a child, set up once in the fork server. Each child calls `enter` before it sees code."""

    def __init__(
        self, *, method: str, readable: Sequence[str], hidden: Sequence[str], program: str, memory_mb: int
    ) -> None:
        """`program` is the seccomp filter, in hexadecimal. The working directory is the scratch folder."""
        self._scratch, self._memory_mb, self._program = os.getcwd(), memory_mb, bytes.fromhex(program)
        self._landlock = _landlock_rules(self._scratch, readable, hidden) if method == LANDLOCK else None
        self.sees_whole_disk = method == USER
        if method == USER:
            with suppress(OSError):  # file modes are then all there is, and verify.py insists on them
                mounts.build_tree([*readable, os.devnull, self._scratch], hidden)
                self.sees_whole_disk = False

    def enter(self, keep: Sequence[int]) -> None:
        """Confine this process for good, closing every descriptor above 2 but those in `keep`."""
        os.setsid()
        restrict_resources(self._memory_mb)
        inherited = open_descriptors() - {*keep}
        if self._landlock:
            self._landlock.restrict()
            self._landlock.close()
        else:
            become_user(NOBODY, owning=[self._scratch], in_tree=not self.sees_whole_disk)
        finish_confinement(self._program, closing=inherited)


def open_descriptors() -> set[int]:
    """List the open descriptors above 2. Without close_range(2), `os.closerange` would try every number."""
    return set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2}


def finish_confinement(program: bytes, closing: Iterable[int]) -> None:
    """Close descriptors, drop all capabilities, and load the filter. This is the last step."""
    for descriptor in closing:
        with suppress(OSError):  # the listing's own, and Landlock's, are closed already
            os.close(descriptor)
    header, no_capabilities = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    checked(libc.capset(header, no_capabilities), "drop capabilities")
    die_with_parent()  # after the change of user, which clears it
    load_filter(program)


def become_user(user: int, *, owning: Iterable[str], in_tree: bool = False) -> None:
    """Switch to a user who owns only these paths. With `in_tree`, first enter the tree of `mounts`."""
    try:
        if in_tree:
            mounts.enter_tree()
        for path in owning:
            os.chown(path, user, user, follow_symlinks=False)
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
    except OSError as error:
        raise GraderError(
            f"without Landlock it has to run as user {user}, which this container forbids "
            f"({error.strerror}): give the container that user id and the capabilities CHOWN, SETUID, "
            "SETGID, SYS_CHROOT and KILL"
        ) from None


def allow_paths(
    rules: landlockpy.Ruleset, paths: Iterable[str], hidden: Sequence[str], access: AccessFS = READ
) -> None:
    """Grant `access` to all that lies in these paths and is not hidden."""
    above = {str(parent) for path in hidden for parent in Path(path).parents}
    for root in set(map(os.path.realpath, paths)):
        for path, granted in _grants(root, set(hidden), above, access):
            with suppress(FileNotFoundError, PermissionError):
                rules.allow_path(path, granted)


def _landlock_rules(scratch: str, readable: Sequence[str], hidden: Sequence[str]) -> landlockpy.Ruleset:
    rules = landlockpy.Ruleset()
    allow_paths(rules, readable, hidden)
    write = READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE
    allow_paths(rules, [os.devnull, scratch], (), write)
    return rules


def _grants(path: str, hidden: set[str], above: set[str], access: AccessFS) -> Iterator[tuple[str, AccessFS]]:
    """Yield the paths to allow. Landlock cannot deny, so a secret's parent is granted entry by entry."""
    if path in hidden:
        return
    if path not in above:
        yield path, access if os.path.isdir(path) else access & _OF_FILES
        return
    yield path, AccessFS.READ_DIR
    for entry in os.scandir(path):
        if not entry.is_symlink():  # a link's target needs a grant of its own
            yield from _grants(entry.path, hidden, above, access)
