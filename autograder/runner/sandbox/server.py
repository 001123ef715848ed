"""The fork server for functions: loads NumPy and the shared arrays once, and forks confined children.

It is started by exec and never sees a student's code, the reference or an expected value.
"""

from __future__ import annotations

import gc
import importlib
import os
import shutil
import signal
import socket
import traceback
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from autograder.runner import wire
from autograder.runner.child import main as child
from autograder.runner.child.calling import ObservedFunction
from autograder.runner.child.namespace import Namespace, import_library
from autograder.runner.sandbox.limits import cpu_seconds, die_with_parent, widen_pipe
from autograder.runner.sandbox.rules import Sandbox


def main() -> None:
    """Read the settings, and answer "fork", "import", "clock" and "end" until the grader hangs up."""
    control = socket.socket(fileno=os.dup(0))
    scratch, code = os.getcwd(), 0
    try:
        with control.makefile("rb") as setup:
            settings = child.prepare(setup)
        _preload(settings)
        sandbox = Sandbox(**settings.pop("sandbox"))
        control.sendall(b"whole-disk\n" if sandbox.sees_whole_disk else b"libraries\n")
        with suppress(ConnectionError):
            while request := control.recv(1000).decode():
                verb, argument = request.split()
                if verb == "fork":
                    _fork(control, sandbox, settings)
                elif verb == "import":
                    import_library(argument)
                    _clear_scratch()
                    gc.freeze()
                    control.sendall(b"done\n")
                elif verb == "clock":
                    control.sendall(f"{_clock(int(argument))}\n".encode())
                else:
                    control.sendall(f"{_end(int(argument))}\n".encode())
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
        code = 1
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(code)  # with the socket still open, so that the grader sees it close only now


def _preload(settings: dict[str, Any]) -> None:
    """Do once what each child would otherwise do for itself."""
    with suppress(ImportError):
        importlib.import_module("past.builtins")
    square = np.random.default_rng(0).random((300, 300))
    ObservedFunction(lambda A: (A @ A).max(1).sum(), settings["arrays"], lambda file: None).call((square,))
    Namespace(settings["arrays"]).run("warm-up", 1, "def f(): pass")
    gc.freeze()


def _fork(control: socket.socket, sandbox: Sandbox, settings: dict[str, Any]) -> None:
    """Fork a child, and send the grader its id and the ends of its two pipes."""
    (requests, to_child), (from_child, replies) = os.pipe(), os.pipe()
    for end in to_child, from_child:
        widen_pipe(end)
    pid = os.fork()
    if pid == 0:
        control.detach()
        _run_child(sandbox, requests, replies, settings)
    socket.send_fds(control, [f"{pid}\n".encode()], [to_child, from_child])
    for end in requests, to_child, from_child, replies:
        os.close(end)


def _run_child(sandbox: Sandbox, requests: int, replies: int, settings: dict[str, Any]) -> NoReturn:
    """Confine this process and serve the grader, or tell the grader why it could not be confined."""
    try:
        die_with_parent()
        child.silence()
        reader, writer = os.fdopen(requests, "rb"), os.fdopen(replies, "wb")
        try:
            sandbox.enter(keep=(requests, replies))
        except Exception as error:
            wire.write(writer, str(error))
        else:
            child.serve(reader, writer, settings)
    finally:
        os._exit(1)


def _clock(pid: int) -> float:
    """Read a child's CPU time while it is stopped: a running process's account lags by up to a tick."""
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    seconds = cpu_seconds(pid)
    os.kill(pid, signal.SIGCONT)
    return seconds


def _end(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    _clear_scratch()
    return os.waitstatus_to_exitcode(status)


def _clear_scratch() -> None:
    for entry in list(os.scandir()):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry)
        else:
            os.unlink(entry)
