"""Runs in a confined IPython kernel before the first cell, and makes up for what confinement lacks.

It is copied into the kernel's profile, so it imports nothing of this package and leaves no name behind.
"""


def _adapt() -> None:
    """Make IPython's shell commands and `exit` work in the sandbox, leaving no name behind."""
    import os
    import subprocess
    import sys
    from typing import Any

    from IPython.core.getipython import get_ipython

    shell: Any = get_ipython()

    def system(command: str) -> None:
        """`!command`, through a pipe in place of a terminal."""
        if command.rstrip().endswith("&"):
            raise OSError("Background processes not supported.")
        command = shell.var_expand(command, depth=1)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, shell=True, errors="replace", **streams) as process:  # type: ignore[call-overload]
            try:
                for line in process.stdout:
                    print(line, end="")
            except KeyboardInterrupt:
                process.kill()
                raise
        shell.user_ns["_exit_code"] = process.returncode

    def print_directly() -> None:
        """A forked child may have no socket to the kernel, which also reads its own descriptors."""
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__

    shell.system = system
    shell.ask_exit = lambda: None  # `exit()` at the end of an answer must not cost the cells below
    os.register_at_fork(after_in_child=print_directly)


if __name__ == "__main__":
    _adapt()
    del _adapt
