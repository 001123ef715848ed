"""Defines the interface for starting kernels, and the unconfined kind that works on every system."""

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
        """Say which resource limit it is past just now, or return "". It completes "The cell ..."."""

    def interrupt(self) -> None:
        """Interrupt the cell that is running."""

    def kill(self) -> None:
        """Kill it, without waiting or cleaning up."""

    def end(self) -> int:
        """Kill it and all that it started, and return its exit code."""

    def last_words(self) -> str:
        """Return the end of what it wrote to its standard error."""


class Kernels(Protocol):
    """Provides kernels, and the folder that they work in. `confinement` is "landlock", "user" or "none"."""

    @property
    def confinement(self) -> str: ...

    def workspace(self) -> AbstractContextManager[Path]:
        """Provide an empty folder for one submission's files."""

    def new(self, name: str) -> Kernel:
        """Make a kernel of this name, which is not started yet."""

    def close(self) -> None:
        """Release what it holds."""


def kernel_spec(name: str) -> KernelSpec:
    """Find the installed kernel of that name. As in Jupyter, "python" means IPython's."""
    try:
        return get_kernel_spec(NATIVE_KERNEL_NAME if name == "python" else name)
    except NoSuchKernel:
        raise GraderError(f"the kernel {name} is not installed: see `jupyter kernelspec list`") from None


class UnconfinedKernels:
    """`Kernels` that start as nbgrader's do. Only the time limit applies."""

    confinement = "none"

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="autograder-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def new(self, name: str) -> Kernel:
        return _UnconfinedKernel(name)

    def close(self) -> None:
        pass


class _UnconfinedManager(AsyncKernelManager):
    """A kernel manager that sets nbgrader's variable, and discards the kernel's standard error."""

    async def start_kernel(self, **options: object) -> None:  # type: ignore[override]
        environment = os.environ | {"NBGRADER_EXECUTION": "autograde"}
        await super().start_kernel(env=environment, stderr=subprocess.DEVNULL, **options)


class _UnconfinedKernel:
    """A `Kernel` that jupyter_client starts by itself."""

    def __init__(self, name: str) -> None:
        self.manager = _UnconfinedManager(kernel_name=name)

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
