"""Runs a command as on a machine that lacks some system calls.

python machine.py close_range=ENOSYS landlock_create_ruleset=EPERM -- autograder doctor
"""

import errno
import os
import sys

NO_CLOSE_RANGE = "close_range=ENOSYS"
NO_LANDLOCK = "landlock_create_ruleset=ENOSYS"
LANDLOCK_BLOCKED = "landlock_create_ruleset=EPERM"
NO_MOUNTS = "unshare=EPERM"
CONTAINER = NO_LANDLOCK, NO_MOUNTS  # Docker's defaults on an old kernel


def lacking(*calls):
    """The words to put before a command."""
    return [sys.executable, __file__, *calls, "--"]


def main(arguments):
    import pyseccomp

    split = arguments.index("--")
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for call in arguments[:split]:
        name, error = call.split("=")
        rules.add_rule(pyseccomp.ERRNO(getattr(errno, error)), name)
    rules.load()
    os.execvp(arguments[split + 1], arguments[split + 1 :])


if __name__ == "__main__":
    main(sys.argv[1:])
