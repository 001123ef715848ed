"""The grader's side of the sandbox for notebooks: `Kernels` that a fork server starts and confines."""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import landlockpy
import zmq
import zmq.asyncio
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from autograder.errors import GraderError
from autograder.runner.kernels.access import HOME, WORK, Access, kernel_environment, kernel_paths
from autograder.runner.kernels.interface import Kernel, kernel_spec
from autograder.runner.kernels.server import LOG
from autograder.runner.kernels.syscalls import compile_filter
from autograder.runner.kernels.usage import excess_of_files, excess_of_processes
from autograder.runner.sandbox.client import ForkServerClient
from autograder.runner.sandbox.files import hidden_paths, library_files, python_folders
from autograder.runner.sandbox.limits import status
from autograder.runner.sandbox.rules import LANDLOCK
from autograder.runner.sandbox.verify import require_method, require_secrecy, sample_files

MAX_MESSAGE_BYTES = 64 << 20
FILE_CHECK_TICKS = 10
_SCOPED_SIGNALS, _SCOPED_SOCKETS = 6, 9  # the versions of Landlock that keep these within the sandbox


class ConfinedKernels(ForkServerClient):
    """`Kernels` with these `names`, from the fork server, verified to be unable to read `private`."""

    def __init__(
        self, names: Sequence[str], *, access: Access, private: Sequence[str], libraries: Sequence[str]
    ) -> None:
        self.confinement, self.access = require_method(), access
        specs = [kernel_spec(name) for name in names]
        programs = [shutil.which(spec.argv[0]) for spec in specs if not spec.argv[0].startswith("python")]
        readable = kernel_paths([*filter(None, programs), *(spec.resource_dir for spec in specs)])
        readable += filter(os.path.exists, access.readable)
        writable = list(filter(os.path.exists, access.writable))
        sandbox = {
            "method": self.confinement,
            "readable": readable,
            "writable": writable,
            "hidden": hidden_paths(private, [*readable, *writable]),
            "network": access.network,
            "programs": [self._filter(isolated).hex() for isolated in (False, True)],
        }
        environment = kernel_environment(access)
        own = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path]
        roots = (*python_folders(), *access.readable)
        path = [*own, *(each for each in sys.path if each.startswith(roots))]
        setup = {"sandbox": sandbox, "environment": environment, "libraries": libraries, "path": path}
        self._fonts = _font_lists()
        super().__init__("autograder.runner.kernels.server", lambda stream: stream.write(_json_line(setup)))
        try:
            self._verify(private)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        self.request("clear", WORK)
        yield Path(self.scratch, WORK)

    def new(self, name: str) -> Kernel:
        """Make a kernel of this name, with an emptied home folder."""
        self.request("clear", HOME)
        home = Path(self.scratch, HOME)
        files = {
            ".ipython/profile_default/startup/0.py": Path(__file__).with_name("startup.py").read_bytes(),
            **{f".cache/matplotlib/{file}": data for file, data in self._fonts.items()},
        }
        for file, data in files.items():
            (home / file).parent.mkdir(parents=True, exist_ok=True)
            (home / file).write_bytes(data)
        return _ConfinedKernel(self, name, home)

    def request(self, verb: str, *arguments: Any) -> str:
        """Call a method of `KernelServer`, and return its reply."""
        return self.ask(_json_line([verb, *arguments]).decode(), step=f"the step {verb!r} for a kernel")[0]

    def _filter(self, isolated: bool) -> bytes:
        version = landlockpy.abi_version() if self.confinement == LANDLOCK else 0
        return compile_filter(
            own_files=isolated or not version,
            own_signals=version >= _SCOPED_SIGNALS or not version,
            connect=isolated or self.access.network or version >= _SCOPED_SOCKETS,
            internet=isolated or self.access.network,
        )

    def _verify(self, private: Sequence[str]) -> None:
        """Raise GraderError if a confined process can read a private file, or file modes would let it."""
        files = [file for path in private for file in sample_files(path)]
        reply = self.request("probe", files, library_files())
        if not reply.startswith(("import ", "no-import ")):
            raise GraderError(f"cannot start a kernel for students' notebooks: {reply}")
        imports, first = reply.split()
        require_secrecy(
            private,
            files[int(first) :] if int(first) >= 0 else [],
            method=self.confinement,
            can_import=imports == "import",
            whole_disk=self.sees_whole_disk,
        )


class _ConfinedKernel:
    """A `Kernel` from the fork server. To jupyter_client it is also the process of a provisioner."""

    stdin = stdout = stderr = None

    def __init__(self, server: ConfinedKernels, name: str, home: Path) -> None:
        self._server, self.pid, self._ticks, self._code = server, 0, 0, 0
        sizes = [file.lstat().st_size for file in Path(server.scratch).rglob("*")]
        self._staged = len(sizes), sum(sizes)
        self.manager = _ConfinedManager(
            kernel_name=name,
            transport="ipc",
            ip=str(home / ".kernel"),
            connection_file=str(home / ".kernel.json"),
        )
        self.manager.provisioner = _Provisioner(self, parent=self.manager)

    def start(self, argv: list[str], folder: str, variables: dict[str, str]) -> None:
        """Have the server start the kernel with this command, in this folder."""
        reply = self._server.request("start", argv, folder, variables)
        if not reply.isdigit():
            raise GraderError(f"cannot start a kernel for students' notebooks: {reply}")
        self.pid = int(reply)

    def excess(self) -> str:
        self._ticks += 1
        found = excess_of_processes(self.pid, self._server.access.memory_mb) if self.pid else ""
        if not found and self._ticks % FILE_CHECK_TICKS == 0:
            return excess_of_files(self._server.scratch, *self._staged)
        return found

    def poll(self) -> int | None:
        """Return its exit code, or None while it runs."""
        with suppress(OSError):
            if self.pid and status(self.pid).alive:
                return None
        return self._code

    def send_signal(self, number: int) -> None:
        """Signal the kernel and all that it has started."""
        # The server reaps a kernel only in `end`, so until then this id cannot be another group's.
        if self.pid:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def interrupt(self) -> None:
        self.send_signal(signal.SIGINT)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def end(self) -> int:
        self.kill()
        self.pid = 0
        self._code = int(self._server.request("end"))
        return self._code

    def last_words(self) -> str:
        with Path(self._server.scratch, LOG).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 500))
            return log.read().decode(errors="replace").strip()


class _Provisioner(LocalProvisioner):
    """Makes jupyter_client start a kernel through the fork server."""

    def __init__(self, kernel: _ConfinedKernel, parent: AsyncKernelManager) -> None:
        super().__init__(parent=parent, kernel_spec=parent.kernel_spec)
        self._kernel = kernel

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        variables = {name: options["env"][name] for name in self.kernel_spec.env}
        self._kernel.start(cmd, str(options["cwd"]), variables)
        self.process = self._kernel  # type: ignore[assignment]
        return self.connection_info


class _ConfinedManager(AsyncKernelManager):
    """A kernel manager that limits the size of the kernel's messages."""

    def client(self, **options: Any) -> Any:
        context = zmq.asyncio.Context()
        context.setsockopt(zmq.MAXMSGSIZE, MAX_MESSAGE_BYTES)
        context.setsockopt(zmq.RECONNECT_IVL, 5)  # the kernel binds its sockets a moment later
        return super().client(context=context, **options)

    def cleanup_connection_file(self) -> None:
        """Leave the file to the server. When a manager is collected, that name is a later kernel's."""


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _font_lists() -> dict[str, bytes]:
    """Read Matplotlib's list of fonts. A kernel without one would make it, and print a warning."""
    if not find_spec("matplotlib"):
        return {}
    import matplotlib

    folder = Path(matplotlib.get_cachedir())
    if not any(folder.glob("fontlist-*.json")):
        import matplotlib.font_manager
    return {file.name: file.read_bytes() for file in folder.glob("fontlist-*.json")}
