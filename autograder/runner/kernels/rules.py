"""Confines a kernel: as `sandbox/rules.py` does a child, and with namespaces where the machine has them."""

from __future__ import annotations

import fcntl
import os
import resource
import socket
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, AccessNet, Scope

from autograder.runner.kernels.access import DEVICES, HOME, MAX_WRITTEN_BYTES, WORK
from autograder.runner.sandbox import mounts
from autograder.runner.sandbox.limits import checked, libc, set_limits
from autograder.runner.sandbox.rules import (
    LANDLOCK,
    READ,
    allow_paths,
    become_user,
    finish_confinement,
    open_descriptors,
)

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_PROC = "/proc/self", "/proc/meminfo", "/proc/stat", "/proc/uptime", "/proc/loadavg", "/proc/filesystems"
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
# Without Landlock each server has a user of its own, so that no kernel can reach another's folder.
_USERS = range(60_000, 65_000)


@dataclass(frozen=True)
class KernelSandbox:
    """The rules for a kernel. `programs` are its filters in hexadecimal, without namespaces and with."""

    method: str
    scratch: str
    readable: Sequence[str]
    writable: Sequence[str]
    hidden: Sequence[str]
    network: bool
    programs: Sequence[str]

    def can_isolate(self) -> bool:
        """Whether namespaces work. A try that fails halfway spoils its process, so a child makes it."""
        if (pid := os.fork()) == 0:
            try:
                os.chdir(Path(self.scratch, WORK))
                self._isolate()
                os._exit(0)
            finally:
                os._exit(1)
        return os.waitpid(pid, 0)[1] == 0

    def enter(self, isolated: bool, keep: Sequence[int]) -> None:
        """Confine this process for good, closing every descriptor above 2 but those in `keep`."""
        user = _USERS[os.getppid() % len(_USERS)]
        os.setsid()
        set_limits({resource.RLIMIT_FSIZE: MAX_WRITTEN_BYTES})
        if isolated:
            self._isolate()
        inherited = open_descriptors() - {*keep}
        if self.method == LANDLOCK:
            self._restrict(isolated)
        else:
            become_user(user, owning=self._own_files())
        finish_confinement(bytes.fromhex(self.programs[isolated]), closing=inherited)

    @property
    def _folders(self) -> list[str]:
        return [os.path.join(self.scratch, name) for name in (WORK, HOME)]

    def _own_files(self) -> Iterator[str]:
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                yield from (parent, *(os.path.join(parent, name) for name in names))

    def _isolate(self) -> None:
        """Move into a file tree and a network of its own."""
        if user := os.geteuid():
            group = os.getegid()
            checked(libc.unshare(_CLONE_NEWUSER), "make a user namespace")
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        if not self.network:
            checked(libc.unshare(_CLONE_NEWNET), "make a network namespace")
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        shown, own = [*self.readable, *DEVICES, "/proc"], [*self._folders, *self.writable]
        real = {os.path.realpath(path) for path in shown}  # /sys is about to be covered
        mounts.build_tree([*shown, *own], self.hidden, spare_bytes=MAX_WRITTEN_BYTES)
        if self.method == LANDLOCK:  # the kernel is the files' owner, and Landlock would let it change modes
            for path in real:
                mounts.set_read_only(path, True)
            for path in own:
                mounts.set_read_only(os.path.realpath(path), False)
        mounts.enter_tree()

    def _restrict(self, isolated: bool) -> None:
        """Apply the Landlock rules."""
        scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
        with landlockpy.Ruleset(handled_net=AccessNet.NONE, scoped=scopes) as rules:
            allow_paths(rules, [*self.readable, *_PROC], self.hidden, READ | AccessFS.EXECUTE)
            allow_paths(rules, [*self._folders, *self.writable, *DEVICES], self.hidden, _WRITE)
            if isolated:
                allow_paths(rules, mounts.TEMPORARY, (), _WRITE)
            else:  # `multiprocessing` keeps its semaphores there. No names can be listed
                files = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE
                allow_paths(rules, ["/dev/shm"], self.hidden, files | AccessFS.TRUNCATE)
            rules.restrict()
