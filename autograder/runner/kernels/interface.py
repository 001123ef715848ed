"""Starting kernels: the interface, and the unconfined kind that works on every system."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, NoSuchKernel, get_kernel_spec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from autograder.errors import GraderError


class Kernel(Protocol):
    """One notebook's kernel, which starts when nbclient asks its `manager`."""

    @property
    def manager(self) -> AsyncKernelManager: ...

    @property
    def pid(self) -> int: ...

    def excess(self) -> str:
        """What it has too much of just now, if anything. It completes "The cell ..."."""

    def interrupt(self) -> None: ...

    def kill(self) -> None: ...

    def end(self) -> int:
        """Kill it and all that it started, and return its exit code."""

    def last_words(self) -> str:
        """The end of what it wrote to its standard error."""


class Kernels(Protocol):
    @property
    def confinement(self) -> str: ...

    def workspace(self) -> AbstractContextManager[Path]:
        """An empty folder for one submission's files."""

    def new(self, name: str) -> Kernel: ...

    def close(self) -> None: ...


def kernel_spec(name: str) -> KernelSpec:
    """The installed kernel of that name. As in Jupyter, "python" means IPython's."""
    try:
        return get_kernel_spec(NATIVE_KERNEL_NAME if name == "python" else name)
    except NoSuchKernel:
        raise GraderError(f"the kernel {name} is not installed: see `jupyter kernelspec list`") from None


class UnconfinedKernels:
    """Starts kernels as nbgrader does. Only the time limit applies."""

    confinement = "none"

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="autograder-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def new(self, name: str) -> Kernel:
        return _Unconfined(name)

    def close(self) -> None:
        pass


class _Manager(AsyncKernelManager):
    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        environment = os.environ | {"NBGRADER_EXECUTION": "autograde"}
        await super().start_kernel(env=environment, stderr=subprocess.DEVNULL, **options)


class _Unconfined:
    def __init__(self, name: str) -> None:
        self.manager = _Manager(kernel_name=name)

    @property
    def pid(self) -> int:
        return getattr(self.manager.provisioner, "pid", None) or 0

    def excess(self) -> str:
        return ""

    def interrupt(self) -> None:
        run_sync(self.manager.interrupt_kernel)()

    def kill(self) -> None:
        if self.manager.provisioner:
            run_sync(self.manager.provisioner.kill)()

    def end(self) -> int:
        process = getattr(self.manager.provisioner, "process", None)
        self.kill()
        return process.wait() if process else 0

    def last_words(self) -> str:
        return ""
