"""The system calls that students' code may make, as a seccomp filter that libseccomp compiles."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
import tempfile
import termios
from functools import cache
from types import ModuleType

from autograder.errors import GraderError
from autograder.runner.limits import checked, prctl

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


@cache
def compile_filter(may_write: bool) -> bytes:
    """The filter as BPF. The grader compiles it, so the server and its children need no libseccomp."""
    seccomp = _libseccomp()
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.ERRNO(errno.EPERM))

    def add(name: str, *conditions: object, action: int = seccomp.ALLOW) -> None:
        # libseccomp passes over a call that this processor lacks, but refuses one newer than itself.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != _UNKNOWN_CALL:
            rules.add_rule(action, name, *conditions)

    def masked(argument: int, mask: int, value: int) -> object:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    for name in [*_CALLS, *(_FILE_CHANGES if may_write else ())]:
        add(name)
    for name, flags in ("open", 1), ("openat", 2):
        # Without Landlock nothing keeps writes out of /tmp, so there the child only reads.
        add(name, masked(flags, mask=os.O_ACCMODE | os.O_CREAT | os.O_TRUNC, value=os.O_RDONLY))
        if may_write:
            # Landlock before its third version lets a read-only open truncate a file.
            for mode in os.O_WRONLY, os.O_RDWR:
                add(name, masked(flags, mask=os.O_ACCMODE, value=mode))
    # Threads only. One made with CLONE_VFORK would put its maker in a wait that no limit counts.
    flags = 1 if seccomp.system_arch() in (seccomp.Arch.S390, seccomp.Arch.S390X) else 0
    add("clone", masked(flags, mask=_CLONE_THREAD | _CLONE_VFORK, value=_CLONE_THREAD))
    # Its flags cannot be inspected. On this answer the C library uses clone.
    add("clone3", action=seccomp.ERRNO(errno.ENOSYS))
    add("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    for command in fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC:
        add("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    for command in termios.TCGETS, termios.FIOCLEX:
        add("ioctl", seccomp.Arg(1, seccomp.EQ, command))
    with tempfile.TemporaryFile(buffering=0) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def load_filter(program: bytes) -> None:
    """Put this thread, and those that it starts, under the filter for good."""
    instructions = ctypes.create_string_buffer(program)
    sock_fprog = ctypes.create_string_buffer(
        struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    )
    checked(prctl(_PR_SET_NO_NEW_PRIVS, 1), "give up new privileges")
    checked(prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(sock_fprog)), "load the filter")
