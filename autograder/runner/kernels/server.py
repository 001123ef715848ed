"""The fork server for notebooks: loads ipykernel and the assignment's libraries once, and forks kernels.

It is started by exec and never sees a notebook. Requests and its setup are lines of JSON.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from autograder.runner.kernels.access import HOME, WORK
from autograder.runner.kernels.rules import KernelSandbox
from autograder.runner.sandbox.limits import prctl

LOG = "kernel.log"
_PR_SET_CHILD_SUBREAPER = 36
# What every kernel imports as it starts or at its first error.
_KERNEL_MODULES = """ipykernel.kernelapp ipykernel.debugger IPython.core.completerlib
    IPython.extensions.storemagic stack_data pygments.lexers.python pygments.formatters.terminal256
    psutil""".split()  # noqa: SIM905


class KernelServer:
    """Runs one confined kernel at a time. Each public method is a request, and returns the reply."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._sandbox = KernelSandbox(scratch=os.getcwd(), **setup["sandbox"])
        self._environment = setup["environment"] | dict.fromkeys(("HOME", "TMPDIR"), os.path.abspath(HOME))
        self._child = 0
        os.chmod(".", 0o711)
        self.clear()
        self.isolated = self._sandbox.can_isolate()
        prctl(_PR_SET_CHILD_SUBREAPER, 1)
        os.environ.clear()
        os.environ.update(
            self._environment,
            PYDEVD_DISABLE_FILE_VALIDATION="1",
            MPLBACKEND="module://matplotlib_inline.backend_inline",
        )
        sys.path[:] = setup["path"]
        for name in [*_KERNEL_MODULES, *setup["libraries"]]:
            with suppress(Exception), redirect_stderr(sys.stdout):  # the notebook that needs it finds out
                importlib.import_module(name)
        gc.freeze()

    def start(self, argv: list[str], folder: str, variables: dict[str, str]) -> str:
        """Start a kernel in a folder. Returns its process id, or else why it could not be confined."""
        own = {module.name for module in pkgutil.iter_modules([folder])} - sys.stdlib_module_names
        sys.path_importer_cache.pop(folder, None)  # or a kernel would inherit this listing
        # A module that is loaded already would hide the student's of that name.
        arguments = _ipykernel_arguments(argv) if not variables and own.isdisjoint(sys.modules) else None
        run = partial(_run_kernel, arguments) if arguments else partial(self._execute, argv, variables)
        return self._fork(folder, run) or str(self._child)

    def probe(self, files: list[str], libraries: list[str]) -> str:
        """Try the guards. Returns "import" or "no-import", and the number of the first file that opened."""

        def opens(file: str) -> bool:
            with suppress(OSError), open(file, "rb"):
                return True
            return False

        def report() -> None:
            first = next((number for number, file in enumerate(files) if opens(file)), -1)
            os.write(2, f"{'import' if all(map(opens, libraries)) else 'no-import'} {first}".encode())

        failure = self._fork(WORK, report)
        os.waitid(os.P_PID, self._child, os.WEXITED | os.WNOWAIT)
        self.end()
        return failure or Path(LOG).read_text()

    def end(self) -> str:
        """End the kernel and all that it started. Returns its exit code."""
        child, self._child, code = self._child, 0, 0
        if child:
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
            with suppress(ChildProcessError):
                while True:  # orphans come to this process
                    pid, status = os.wait()
                    if pid == child:
                        code = os.waitstatus_to_exitcode(status)
        return str(code)

    def clear(self, *names: str) -> str:
        """Empty the notebook's folders, whatever modes and depth it has given their contents."""
        names = names or (WORK, HOME)
        _remove(*names)
        for name in names:
            os.mkdir(name, 0o700)
        return "done"

    def _fork(self, folder: str, run: Callable[[], object]) -> str:
        """Call `run` in a confined child, in a folder. Returns why it could not be confined, or ""."""
        reader, writer = os.pipe()
        if (pid := os.fork()) == 0:
            self._run_child(folder, run, writer)
        self._child = pid
        os.close(writer)
        with open(reader) as failure:
            return failure.read(900)

    def _run_child(self, folder: str, run: Callable[[], object], failure: int) -> NoReturn:
        """Confine this fork in `folder`, call `run`, and exit. A failure to confine goes to `failure`."""
        code = 1
        try:
            try:
                null = os.open(os.devnull, os.O_RDWR)
                log = os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
                for source, target in (null, 0), (null, 1), (log, 2):
                    os.dup2(source, target)
                os.chdir(folder)
                self._sandbox.enter(self.isolated, keep=[failure])
            except Exception as error:
                os.write(failure, f"it could not be confined: {error}".encode())
                raise
            os.close(failure)
            run()
            code = 0
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(code)

    def _execute(self, argv: list[str], variables: dict[str, str]) -> None:
        os.execvpe(argv[0], argv, self._environment | variables)


def _ipykernel_arguments(argv: list[str]) -> list[str] | None:
    """Return the launcher's name and arguments, if the command starts ipykernel in this very Python."""
    match [word for word in argv if word != "-Xfrozen_modules=off"]:
        case [python, "-m", "ipykernel_launcher" | "ipykernel" as name, *arguments]:
            is_beside = Path(python).parent == Path(sys.executable).parent
            if is_beside and os.path.samefile(python, sys.executable):
                return [name, *arguments]
    return None


def _run_kernel(argv: list[str]) -> None:
    """Run ipykernel in this forked process, in the state of a newly started one."""
    from ipykernel import kernelapp

    for name in [name for name in sys.modules if name.partition(".")[0] == "autograder"]:
        del sys.modules[name]
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # or every student would draw the same numbers
    # IPython would put the working directory here, had this Python not been started with a safe path.
    packages = (at for at, path in enumerate(sys.path) if Path(path).name.endswith("-packages"))
    sys.path.insert(next(packages, 0), "")
    sys.argv = argv
    kernelapp.launch_new_instance()
    if shell := kernelapp.IPKernelApp.instance().shell:
        shell.reset()  # which closes the files that the notebook left open


def _remove(*paths: str) -> None:
    script = 'rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }'
    command = ["/bin/sh", "-c", script, "sh", *paths]
    subprocess.run(command, env={"PATH": os.defpath}, stderr=subprocess.DEVNULL, check=True)


def main() -> None:
    """Read the setup, and answer requests until the grader hangs up."""
    control, scratch, code = socket.socket(fileno=os.dup(0)), os.getcwd(), 0
    server = None
    try:
        with control.makefile("rb") as requests, suppress(ConnectionError):
            server = KernelServer(json.loads(requests.readline()))
            control.sendall(b"libraries\n" if server.isolated else b"whole-disk\n")
            for verb, *arguments in map(json.loads, requests):
                control.sendall(f"{getattr(server, verb)(*arguments)}\n".encode())
    except Exception:
        traceback.print_exc()
        code = 1
    finally:
        if server:
            server.end()
        _remove(scratch)
    os._exit(code)  # with the socket still open, so that the grader sees it close only now
