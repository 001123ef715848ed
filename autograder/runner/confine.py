"""Confinement on Linux: Landlock or another user id for files, and seccomp for the rest."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import site
import sys
import sysconfig
import termios
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import landlockpy
import seccompy
from landlockpy import AccessFS
from seccompy import Action, CmpOp

from autograder.errors import GraderError
from autograder.runner.limits import die_with_parent, libc, restrict_resources

LANDLOCK, USER = "landlock", "user"
NOBODY = 65534

_PACKAGE = Path(__file__).resolve().parents[1]
_SYSTEM = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /etc/localtime
    /usr/share/zoneinfo /dev/urandom /proc/cpuinfo /sys/devices/system/cpu""".split()  # noqa: SIM905

# Everything else fails with EPERM: sockets, new processes, exec, ptrace, io_uring, chmod, mkdir...
_CALLS = """read write futex mmap munmap mremap mprotect madvise brk close lseek readv writev pread64
    pwrite64 stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd dup dup2 dup3 fsync fdatasync ftruncate poll ppoll select pselect6 rt_sigaction rt_sigprocmask
    rt_sigreturn sigaltstack restart_syscall pause nanosleep clock_nanosleep clock_gettime clock_getres
    gettimeofday time times getrusage getrandom getpid getppid gettid getuid geteuid getgid getegid uname
    sysinfo sched_yield sched_getaffinity getcpu set_robust_list rseq exit exit_group
    close_range""".split()  # noqa: SIM905
_FILE_CHANGES = ("unlink", "unlinkat", "rename", "renameat", "renameat2")
_CLONE_THREAD = 0x10000
_CAPABILITY_VERSION_3 = 0x20080522


def method() -> str | None:
    """How this machine can keep a child away from files, if it can confine one at all."""
    if not seccompy.supported():
        return None
    if landlockpy.supported():
        return LANDLOCK
    return USER if os.geteuid() == 0 else None


class Cell:
    """The rules, compiled once in the warm server. Each child calls `enter` before it sees code."""

    def __init__(self, scratch: str, private: Sequence[str], memory_mb: int) -> None:
        self.method = method()
        if self.method is None:
            raise GraderError("this kernel offers neither Landlock nor, to this user, another way to confine")
        self._scratch, self._memory_mb = scratch, memory_mb
        self._files = _file_rules(scratch, private) if self.method == LANDLOCK else None
        self._calls = _call_rules(may_write=self.method == LANDLOCK)
        if self.method == USER:
            os.chown(scratch, NOBODY, NOBODY)

    def enter(self, keep: Sequence[int]) -> None:
        """Confine this process for good, closing every descriptor above 2 but those in `keep`."""
        os.setsid()
        os.chdir(self._scratch)
        restrict_resources(self._memory_mb)
        # Not os.closerange: where close_range(2) is missing, it tries every possible number in turn.
        inherited = set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, *keep}
        if self._files:
            self._files.restrict()
            self._files.close()
        else:
            os.setgroups([])
            os.setresgid(NOBODY, NOBODY, NOBODY)
            os.setresuid(NOBODY, NOBODY, NOBODY)
        for descriptor in inherited:
            with suppress(OSError):  # the listing's own, and Landlock's, are closed already
                os.close(descriptor)
        if libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()):
            raise OSError(ctypes.get_errno(), "cannot drop capabilities")
        die_with_parent()  # after the change of user, which clears it
        self._calls.load()


def _file_rules(scratch: str, private: Sequence[str]) -> landlockpy.Ruleset:
    rules = landlockpy.Ruleset()
    libraries = [*site.getsitepackages(), *(path for path in sys.path if path.endswith("-packages"))]
    python = [sysconfig.get_path("stdlib"), *map(str, Path(sys.base_prefix).glob("lib*")), *libraries]
    roots = {Path(root).resolve() for root in [*_SYSTEM, *python] if os.path.exists(root)}
    # Any Python on the machine may hold a copy of this package, and with it the solutions.
    copies = [copy for root in roots for copy in root.glob(f"python*/*-packages/{_PACKAGE.name}")]
    copies += [Path(library, _PACKAGE.name) for library in libraries]
    hidden = {str(path.resolve()) for path in [_PACKAGE, *copies, *map(Path, private)]}
    above = {str(parent) for path in hidden for parent in Path(path).parents}
    for root in roots:
        for path, access in _grants(str(root), hidden, above):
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


def _call_rules(may_write: bool) -> seccompy.Filter:
    rules = seccompy.Filter(default=Action.ERRNO | errno.EPERM)

    def allow(name: str, *conditions: tuple[int, int, int] | tuple[int, int, int, int]) -> None:
        with suppress(ValueError):  # not every processor has every call
            rules.allow(name, args=conditions)

    for name in [*_CALLS, *(_FILE_CHANGES if may_write else ())]:
        allow(name)
    for name, flags in ("open", 1), ("openat", 2):
        # Without Landlock nothing keeps writes out of /tmp, so there the child only reads.
        allow(name, (flags, CmpOp.MASKED_EQ, 0, os.O_ACCMODE | os.O_CREAT | os.O_TRUNC))
        if may_write:
            # Landlock before its third version lets a read-only open truncate a file.
            for mode in os.O_WRONLY, os.O_RDWR:
                allow(name, (flags, CmpOp.MASKED_EQ, mode, os.O_ACCMODE))
    allow("clone", (0, CmpOp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rules.errno("clone3", errno.ENOSYS)  # its flags cannot be inspected; the C library then uses clone
    allow("prlimit64", (0, CmpOp.EQ, 0), (2, CmpOp.EQ, 0))
    for command in fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC:
        allow("fcntl", (1, CmpOp.EQ, command))
    for command in termios.TCGETS, termios.FIOCLEX:
        allow("ioctl", (1, CmpOp.EQ, command))
    assert rules.program  # compiled now, and not once in each child
    return rules
