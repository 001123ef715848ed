"""Builds and loads the seccomp filter that lists the system calls which students' code may make."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
import tempfile
import termios
from collections.abc import Mapping
from functools import cache
from types import ModuleType

from autograder.errors import GraderError
from autograder.runner.sandbox.limits import checked, prctl

# Everything else fails with EPERM: sockets, new processes, exec, ptrace, io_uring, chmod, mkdir...
_CALLS = """read write futex mmap munmap mremap mprotect madvise brk close lseek readv writev pread64
    pwrite64 stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd dup dup2 dup3 fsync fdatasync ftruncate poll ppoll select pselect6 rt_sigaction rt_sigprocmask
    rt_sigreturn sigaltstack restart_syscall pause nanosleep clock_nanosleep clock_gettime clock_getres
    gettimeofday time times getrusage getrandom getpid getppid gettid getuid geteuid getgid getegid uname
    sysinfo sched_yield sched_getaffinity getcpu set_robust_list rseq exit exit_group
    close_range chdir _llseek _newselect""".split()  # noqa: SIM905
_FILE_CHANGES = ("unlink", "unlinkat", "rename", "renameat", "renameat2")
_CLONE_VFORK, _CLONE_THREAD = 0x4000, 0x10000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_UNKNOWN_CALL = -1
_ALL_BITS = (1 << 64) - 1
_INSTRUCTION_BYTES = 8


def require_seccomp() -> None:
    """Raise GraderError unless this machine can compile a filter and enforce it."""
    _libseccomp()
    # Only a kernel that takes filters gets as far as the missing address.
    prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER)
    if ctypes.get_errno() != errno.EFAULT:
        raise GraderError("this kernel or container allows no seccomp filter: grade on another Linux machine")


def _libseccomp() -> ModuleType:
    try:
        import pyseccomp
    except ImportError:
        raise GraderError("the package pyseccomp is missing: run `pip install pyseccomp==0.1.2`") from None
    except (RuntimeError, OSError):
        raise GraderError(
            "the library libseccomp is missing: install it with `apt-get install libseccomp2`, "
            "`dnf install libseccomp` or, in a conda environment, `conda install -c conda-forge libseccomp`"
        ) from None
    return pyseccomp


class Filter:
    """A list of allowed calls. The grader compiles it, so a server and its children need no libseccomp."""

    def __init__(self, may_write: bool) -> None:
        """Start with what any code needs: memory, clocks, threads, and files to read or also to write."""
        self._seccomp = seccomp = _libseccomp()
        self._rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
        self._rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.ERRNO(errno.EPERM))
        self.allow(*_CALLS, *(_FILE_CHANGES if may_write else ()))
        for name, flags in ("open", 1), ("openat", 2):
            # Without Landlock nothing keeps writes out of /tmp, so there a function only reads.
            self.allow_masked(name, flags, mask=os.O_ACCMODE | os.O_CREAT | os.O_TRUNC, value=os.O_RDONLY)
            if may_write:
                # Landlock before its third version lets a read-only open truncate a file.
                for mode in os.O_WRONLY, os.O_RDWR:
                    self.allow_masked(name, flags, mask=os.O_ACCMODE, value=mode)
        # Its flags cannot be inspected. On this answer the C library uses clone.
        self.fake(errno.ENOSYS, "clone3")
        self.allow_values("fcntl", 1, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC)
        self.allow_values("ioctl", 1, termios.TCGETS, termios.FIOCLEX)

    def allow(self, *names: str) -> None:
        """Allow these calls with any arguments."""
        for name in names:
            self._add(self._seccomp.ALLOW, name)

    def allow_values(self, name: str, argument: int, *values: int) -> None:
        """Allow a call if the argument at this position has one of the values."""
        for value in values:
            self.allow_if(name, {argument: (_ALL_BITS, value)})

    def allow_masked(self, name: str, argument: int, *, mask: int, value: int) -> None:
        """Allow a call if the argument at this position, under the mask, has the value."""
        self.allow_if(name, {argument: (mask, value)})

    def allow_if(self, name: str, conditions: Mapping[int, tuple[int, int]]) -> None:
        """Allow a call if each of these arguments, under its mask, has its value."""
        seccomp = self._seccomp
        arguments = [seccomp.Arg(at, seccomp.MASKED_EQ, *pair) for at, pair in conditions.items()]
        self._add(seccomp.ALLOW, name, *arguments)

    def allow_clone(self, *, mask: int, value: int) -> None:
        """Allow `clone` if its flags, under the mask, have the value. Their position varies by processor."""
        arch = self._seccomp.Arch
        flags = 1 if self._seccomp.system_arch() in (arch.S390, arch.S390X) else 0
        self.allow_masked("clone", flags, mask=mask, value=value)

    def fake(self, code: int, *names: str) -> None:
        """Have calls do nothing, and fail with this error, or with 0 succeed."""
        for name in names:
            self._add(self._seccomp.ERRNO(code), name)

    def fake_if(self, code: int, name: str, argument: int, value: int) -> None:
        """Like `fake`, but only if the argument at this position has the value."""
        self._add(self._seccomp.ERRNO(code), name, self._seccomp.Arg(argument, self._seccomp.EQ, value))

    def compile(self) -> bytes:
        """Return the filter as a BPF program."""
        with tempfile.TemporaryFile(buffering=0) as file:
            self._rules.export_bpf(file)
            file.seek(0)
            return file.read()

    def _add(self, action: int, name: str, *conditions: object) -> None:
        # libseccomp passes over a call that this processor lacks, but refuses one newer than itself.
        if self._seccomp.resolve_syscall(self._seccomp.Arch.NATIVE, name) != _UNKNOWN_CALL:
            self._rules.add_rule(action, name, *conditions)


@cache
def compile_filter(may_write: bool) -> bytes:
    """Compile the filter for a graded function to BPF."""
    rules = Filter(may_write)
    # Threads only. One made with CLONE_VFORK would put its maker in a wait that no limit counts.
    rules.allow_clone(mask=_CLONE_THREAD | _CLONE_VFORK, value=_CLONE_THREAD)
    rules.allow_if("prlimit64", {0: (_ALL_BITS, 0), 2: (_ALL_BITS, 0)})
    return rules.compile()


def load_filter(program: bytes) -> None:
    """Put this thread, and those that it starts, under the filter for good."""
    instructions = ctypes.create_string_buffer(program)
    sock_fprog = ctypes.create_string_buffer(
        struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    )
    checked(prctl(_PR_SET_NO_NEW_PRIVS, 1), "give up new privileges")
    checked(prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(sock_fprog)), "load the filter")
