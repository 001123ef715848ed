"""Opens a runner, and verifies before any grading that it confines as promised."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import closing
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Any

from autograder.errors import GraderError
from autograder.runner import deadline
from autograder.runner.processes import Runner, Settings, UnconfinedRunner
from autograder.runner.sandbox.files import library_files
from autograder.runner.sandbox.modes import chmod_command
from autograder.runner.session import Limits, Session, Stopped
from autograder.runner.watchdog import step_limits

if TYPE_CHECKING:
    from autograder.runner.sandbox.confined import ConfinedRunner

FILES_PER_CALL = 200

# Tries each guard on the grader's own files. The socket is never connected.
_PROBE = """
def probe(files, libraries):
    import os, _socket, _thread
    def works(action):
        try:
            action()
        except (OSError, ImportError, RuntimeError):
            return False
        return True
    def opens(file):
        return works(lambda: open(file, "rb").close())
    return {
        "readable": [number for number, file in enumerate(files) if opens(file)],
        "socket": works(lambda: _socket.socket().close()),
        "process": works(lambda: os.fork() or os._exit(0)),
        "thread": works(lambda: _thread.start_new_thread(int, ())),
        "import": works(lambda: __import__("colorsys")) and all(map(opens, libraries)),
    }
"""


def open_runner(settings: Settings, unconfined: bool) -> Runner:
    """Open a verified confined runner, or an unconfined one if that is asked for."""
    return UnconfinedRunner(settings) if unconfined else open_confined(settings)


def open_confined(settings: Settings) -> ConfinedRunner:
    """Start a confined runner and test it. Raises GraderError if one of its guards does not hold."""
    method = require_method()
    from autograder.runner.sandbox.confined import ConfinedRunner

    runner = ConfinedRunner(settings, method)
    try:
        _verify(runner)
    except BaseException:
        runner.close()
        raise
    return runner


def require_method() -> str:
    """Return how this machine confines code. If it cannot, the GraderError says how to do without."""
    try:
        return _method()
    except GraderError as error:
        raise GraderError(
            f"this machine cannot confine students' code: {error}. If you trust the code, "
            "pass --unconfined, or set c.Autograder.unconfined = True in nbgrader_config.py"
        ) from None


def can_confine() -> bool:
    """Whether this machine confines code as it is, wherever the course lies and whatever its modes."""
    try:
        if _method() == "landlock":
            return True
        with closing(open_confined(Settings("numpy", Limits().memory_mb))) as runner:
            return not runner.sees_whole_disk
    except GraderError:
        return False


def _method() -> str:
    if sys.platform != "linux":
        raise GraderError("that needs Linux")
    from autograder.runner.sandbox.rules import choose_method

    return choose_method()


def require_secrecy(
    private: Sequence[str], readable: Sequence[str], *, method: str, can_import: bool, whole_disk: bool
) -> None:
    """Raise GraderError, with the remedy, if a child could read a private file or file modes would let it."""
    if method == "user" and (command := chmod_command(private, can_import, whole_disk)):
        raise GraderError(
            "without Landlock, students' code runs as another user, who must be able to read Python "
            f"but no solutions or submissions. Run this once, and try again: {command}"
        )
    if readable:
        raise GraderError(
            f"students' code could read {readable[0]}: keep it out of "
            "Python's and the system's library folders, and closed to other users"
        )


def _verify(runner: ConfinedRunner) -> None:
    """Raise GraderError unless a child is refused all that it must be, and can do all that it needs to."""
    private = runner.settings.private
    seen = _probe(runner, [file for path in private for file in sample_files(path)])
    require_secrecy(
        private,
        seen["readable"],
        method=runner.confinement,
        can_import=seen["import"],
        whole_disk=runner.sees_whole_disk,
    )
    if seen["socket"] or seen["process"]:
        raise GraderError("students' code could open a socket or start a process: grade on another machine")
    if not seen["import"]:
        raise GraderError(
            f"students' code could not import: install NumPy and Matplotlib in {sys.prefix} itself, "
            "and let every user read them"
        )
    if not seen["thread"]:
        raise GraderError(
            "students' code could not start a thread: install libseccomp 2.5 or later, and see `ulimit -u`"
        )


def _probe(runner: Runner, files: list[str]) -> dict[str, Any]:
    """Run _PROBE in a child, and return what worked. "readable" lists the `files` that it could open."""
    readable = []
    try:
        with Session(runner, step_limits()) as session:
            session.load("probe", [("probe", 1, _PROBE)])
            for start in range(0, len(files) or 1, FILES_PER_CALL):
                (outcome,) = session.call([(files[start : start + FILES_PER_CALL], library_files())])
                if outcome.error:
                    raise GraderError(f"the test of the confinement raised {outcome.error}: {outcome.detail}")
                readable += [files[start + number] for number in outcome.value["readable"]]
    except Stopped as stopped:
        if stopped.mistake == "time-limit":
            raise deadline.stalled("the test of the confinement") from None
        raise GraderError(f"the test of the confinement {stopped}") from None
    return outcome.value | {"readable": readable}


def sample_files(path: str) -> list[str]:
    """List a file, or the first few below a folder. Links are left out: they say nothing about the folder."""
    below = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in sorted(names))
    return [path] if os.path.isfile(path) else list(islice(filterfalse(os.path.islink, below), 5))
