"""Builds a notebook's seccomp filter: a function's calls, and more for files, processes and sockets."""

from __future__ import annotations

import errno
import fcntl
import os
import socket
import termios
from functools import cache

from autograder.runner.sandbox.syscalls import Filter

_CALLS = """mkdir mkdirat rmdir link linkat symlink symlinkat creat mknod mknodat umask fchdir flock statfs
    fstatfs getdents sendfile copy_file_range splice preadv pwritev fadvise64 fallocate msync mincore getxattr
    lgetxattr fgetxattr listxattr llistxattr flistxattr fork vfork execve execveat wait4 waitid pidfd_open
    pipe pipe2 eventfd eventfd2 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    bind listen accept accept4 getsockname getpeername getsockopt setsockopt sendto recvfrom sendmsg recvmsg
    sendmmsg shutdown getrlimit setrlimit getpriority getpgrp getpgid getsid getgroups getresuid getresgid
    setuid setgid setreuid setregid setresuid setresgid capget prctl arch_prctl set_tid_address membarrier
    get_mempolicy sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min alarm
    getitimer setitimer timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime
    rt_sigsuspend rt_sigpending rt_sigtimedwait""".split()  # noqa: SIM905
_ATTRIBUTES = "chmod", "fchmod", "fchmodat", "fchmodat2", "utime", "utimes", "utimensat", "futimesat"
_NEW_NAMESPACES = 0x7E020000
_SOCKET_FAMILY, _SOCKET_TYPE = 0xFFFFFFFF, 0xF


@cache
def compile_filter(*, own_files: bool, own_signals: bool, connect: bool, internet: bool) -> bytes:
    """Compile the filter to BPF. Each argument says that something else keeps those calls from doing harm."""
    rules = Filter(may_write=True)
    rules.allow(*_CALLS)
    rules.allow_clone(mask=_NEW_NAMESPACES, value=0)
    rules.allow_values("prlimit64", 0, 0)
    locks = fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW
    rules.allow_values("fcntl", 1, fcntl.F_DUPFD, fcntl.F_SETFL, *locks)
    rules.allow_values("ioctl", 1, termios.FIONBIO, termios.FIONREAD, termios.FIONCLEX, termios.TIOCGWINSZ)
    # Every process stays in the kernel's group, so that one signal ends them all.
    rules.fake(0, "setsid", "setpgid")
    # These could name any process.
    rules.fake(0, "sched_setaffinity", "sched_setscheduler", "sched_setparam")
    if own_files:
        rules.allow("truncate", *_ATTRIBUTES)
        for name, flags in ("open", 1), ("openat", 2):
            rules.allow_masked(name, flags, mask=os.O_TRUNC, value=0)
    else:
        rules.fake(0, *_ATTRIBUTES)  # Landlock does not cover them, and `shutil.copy` must not fail
    if own_signals:
        rules.allow("kill", "tkill", "tgkill", "pidfd_send_signal")
    else:
        rules.allow_values("kill", 0, 0)
    for name in "socket", "socketpair":  # a datagram needs no `connect` to reach another program
        rules.allow_if(name, {0: (_SOCKET_FAMILY, socket.AF_UNIX), 1: (_SOCKET_TYPE, socket.SOCK_STREAM)})
    # ZeroMQ asks for the network's interfaces, and aborts at any other error.
    rules.fake_if(errno.EOPNOTSUPP, "socket", 0, socket.AF_NETLINK)
    if connect:
        rules.allow("connect")
    if internet:
        rules.allow_values("socket", 0, socket.AF_INET, socket.AF_INET6)
    return rules.compile()
