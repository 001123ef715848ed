"""Defines the files, variables and resources that a notebook may use."""

from __future__ import annotations

import os
import site
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autograder.runner.processes import ONE_THREAD
from autograder.runner.sandbox.files import readable_paths

MAX_PROCESSES = 256
MAX_THREADS = 2000
MAX_WRITTEN_BYTES = 1 << 30
MAX_WRITTEN_FILES = 20_000

# The two folders of the scratch folder that are the notebook's.
WORK, HOME = "work", "home"
DEVICES = "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"

# Programs and their data. Not all of /usr, since nbgrader's exchange lies in /usr/local/share.
_SYSTEM = """/bin /sbin /usr/bin /usr/sbin /usr/libexec /usr/include /usr/share /usr/local/bin
    /usr/local/include /etc/alternatives /etc/fonts /etc/group /etc/hosts /etc/mime.types /etc/nsswitch.conf
    /etc/os-release /etc/passwd /etc/R /etc/resolv.conf /etc/ssl/certs /etc/ssl/openssl.cnf /etc/timezone
    /sys/fs/cgroup""".split()  # noqa: SIM905
_OF_A_PREFIX = "bin", "include", "lib", "libexec", "pyvenv.cfg", "share/jupyter/kernels", "ssl"
_VARIABLES = "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE"


@dataclass(frozen=True)
class Access:
    """What a course lets notebooks use: its settings `c.Autograder.*` of these names.

    `environment` has the variables with their values.
    """

    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    network: bool = False
    memory_mb: int = 4096


def kernel_paths(programs: Iterable[str]) -> list[str]:
    """List what kernels may read: this Python, the system's programs, and these programs' environments."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    for program in map(Path, programs):
        prefixes |= {each.parents[1] for each in (program, program.resolve()) if each.parent.name == "bin"}
    paths = [*_SYSTEM, *programs, *(str(prefix / name) for prefix in prefixes for name in _OF_A_PREFIX)]
    if site.ENABLE_USER_SITE:
        paths.append(site.getusersitepackages())
    return sorted({*readable_paths(), *filter(os.path.exists, paths)} - {*DEVICES})


def kernel_environment(access: Access) -> dict[str, str]:
    """Return a kernel's variables, but for its folders. Any other of the grader's could hold a password."""
    return {
        **{name: os.environ[name] for name in _VARIABLES if name in os.environ},
        **ONE_THREAD,
        **({"PYTHONUSERBASE": site.getuserbase()} if site.ENABLE_USER_SITE else {}),
        "USER": "student",
        "NBGRADER_EXECUTION": "autograde",
        **dict(access.environment),
    }
