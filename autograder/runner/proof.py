"""Chooses a runner, and proves before any grading that it confines as promised."""

from __future__ import annotations

import os
import sys
from itertools import islice
from pathlib import Path

from autograder.errors import GraderError
from autograder.runner.processes import Runner, Settings, Unconfined
from autograder.runner.session import Limits, Session

# Tries each guard on the grader's own files. The socket is never connected.
_PROBE = """
def probe(files):
    import os, _socket
    def works(action):
        try:
            action()
        except (OSError, ImportError):
            return False
        return True
    return {
        "readable": [file for file in files if works(lambda: open(file, "rb").close())],
        "socket": works(lambda: _socket.socket().close()),
        "process": works(lambda: os.fork() or os._exit(0)),
        "import": works(lambda: __import__("colorsys")) and works(lambda: __import__("numpy.version")),
    }
"""


def open_runner(settings: Settings, unconfined: bool) -> Runner:
    if unconfined:
        return Unconfined(settings)
    if method() is None:
        raise GraderError(
            "this machine cannot confine students' code (see `autograder doctor`). If you trust the code, "
            "pass --unconfined, or set c.Autograder.unconfined = True in nbgrader_config.py"
        )
    from autograder.runner.confined import Confined

    runner = Confined(settings)
    try:
        _prove(runner)
    except BaseException:
        runner.close()
        raise
    return runner


def method() -> str | None:
    if sys.platform != "linux":
        return None
    from autograder.runner import confine

    return confine.method()


def _prove(runner: Runner) -> None:
    files = [file for path in runner.settings.private for file in _samples(path)]
    with Session(runner, Limits()) as session:
        session.load("probe", [("probe", 1, _PROBE)])
        (outcome,) = session.call([(files,)])
    if outcome.error:
        raise GraderError(f"the test of the confinement failed: {outcome.error}: {outcome.detail}")
    if readable := outcome.value["readable"]:
        raise GraderError(
            f"students' code could read {readable[0]}: close it to other users (chmod -R o-rwx)"
        )
    if outcome.value["socket"] or outcome.value["process"]:
        raise GraderError("students' code could open a socket or start a process")
    if not outcome.value["import"]:
        raise GraderError(f"students' code could import nothing: let every user read {sys.base_prefix}")


def _samples(path: str) -> list[str]:
    """A file, or the first few below a folder."""
    below = (str(Path(folder, name)) for folder, _, names in os.walk(path) for name in sorted(names))
    return [path] if os.path.isfile(path) else list(islice(below, 5))
