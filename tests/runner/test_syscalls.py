"""The compiled filter, run instruction by instruction on calls of two kinds of processor."""

import errno
import os
import struct

import pyseccomp
import pytest

from autograder.runner.processes import Settings
from autograder.runner.sandbox import syscalls
from autograder.runner.sandbox.verify import open_runner

ALLOW, REFUSE = pyseccomp.ALLOW, pyseccomp.ERRNO(errno.EPERM)
THREAD, VFORK = 0x10000, 0x4000
# From the kernel's tables.
NUMBERS = {
    pyseccomp.Arch.X86_64: {"read": 0, "openat": 257, "socket": 41, "clone": 56, "execve": 59, "kill": 62},
    pyseccomp.Arch.AARCH64: {
        "read": 63,
        "openat": 56,
        "socket": 198,
        "clone": 220,
        "execve": 221,
        "kill": 129,
    },
}


def verdict(program, arch, number, *args):
    call = struct.pack("<IIQ6Q", number, arch, 0, *args, *[0] * (6 - len(args)))
    instructions, at, value = list(struct.iter_unpack("HBBI", program)), 0, 0
    while True:
        code, if_true, if_false, constant = instructions[at]
        at += 1
        if code == 0x06:
            return constant
        if code == 0x20:
            (value,) = struct.unpack_from("<I", call, constant)
        elif code == 0x54:
            value &= constant
        elif code == 0x05:
            at += constant
        else:
            holds = {0x15: value == constant, 0x25: value > constant, 0x35: value >= constant}[code]
            at += if_true if holds else if_false


@pytest.mark.parametrize("arch", NUMBERS, ids=["x86-64", "arm64"])
@pytest.mark.parametrize("may_write", [False, True])
def test_the_filter_uses_each_processors_own_numbers(monkeypatch, arch, may_write):
    class ForArch(pyseccomp.SyscallFilter):
        def __init__(self, default):
            super().__init__(default)
            self.remove_arch(pyseccomp.Arch.NATIVE)
            self.add_arch(arch)

    monkeypatch.setattr(pyseccomp, "SyscallFilter", ForArch)
    program = syscalls.compile_filter.__wrapped__(may_write)

    def allowed(name, *args):
        return {ALLOW: True, REFUSE: False}[verdict(program, arch, NUMBERS[arch][name], *args)]

    assert allowed("read") and allowed("clone", THREAD) and allowed("openat", 0, 0, os.O_RDONLY)
    assert allowed("openat", 0, 0, os.O_WRONLY | os.O_CREAT) == may_write
    assert not allowed("openat", 0, 0, os.O_RDONLY | os.O_TRUNC)
    assert not allowed("clone", 0) and not allowed("clone", THREAD | VFORK)
    assert not any(map(allowed, ["socket", "execve", "kill"]))
    # The same processor's other calling conventions
    assert verdict(program, pyseccomp.Arch.X86, NUMBERS[arch]["read"]) == REFUSE
    assert verdict(program, arch, 0x40000000) == REFUSE


def test_the_server_and_its_children_need_no_libseccomp(launching):
    launching("import sys; sys.modules['pyseccomp'] = None")
    runner = open_runner(Settings("numpy", 256), False)
    runner.close()
    assert runner.confinement in ("landlock", "user")
