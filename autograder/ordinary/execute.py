"""Runs one notebook with nbgrader's `Execute`, in one of our kernels and within limits."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from typing import Any

import nbformat
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from traitlets import Type
from traitlets.config import Config

from autograder.errors import GraderError
from autograder.runner import deadline
from autograder.runner.kernels.interface import Kernel

# The names of the errors that the grader adds to a cell.
TIMED_OUT, STOPPED, NOT_RUN = "CellTimeoutError", "KernelStopped", "NotRun"

MAX_CELL_SECONDS = 1800  # where the course sets no limit
MAX_OUTPUT_CHARACTERS = 20 << 20  # of a notebook
NUDGE_SECONDS = 0.5  # ipykernel can overlook a request until the next one comes
GRACE_SECONDS = 3  # for a cell to obey an interrupt
MAX_SLOWDOWN = 20  # past this a cell is taken to be starved by its own processes, and not by the machine


@dataclass(frozen=True)
class ExecuteStep:
    """The course's `Execute`, which may be a class of its own, and its settings."""

    kind: type
    config: Config


@dataclass(frozen=True)
class KernelDeath:
    """The cell in which a kernel ended, and the kernel's exit code.

    `cause` completes "The cell ...". It is empty unless the grader ended the kernel.
    """

    cell: int
    cause: str
    code: int


class NotebookRun:
    """One attempt at a notebook. `skipped` has the cells to leave out, with their earlier outputs."""

    def __init__(
        self, notebook: Any, execution: ExecuteStep, kernel: Kernel, skipped: Mapping[int, list[Any]]
    ) -> None:
        self.notebook, self._kernel, self._skipped = notebook, kernel, skipped
        self.timed_out: set[int] = set()
        self.seconds = 0.0
        kind = type(execution.kind.__name__, (_Watched, execution.kind), {})
        self._step = step = kind(config=execution.config, log=logging.Logger("execute", logging.CRITICAL))
        self._timeout = step.timeout_func or (lambda cell, seconds=step.timeout: seconds)
        step.run = self
        self._lock, self._meter = threading.Lock(), deadline.Meter()
        self._cell: int | None = None  # the one that runs, or ran last
        self._limit, self._started, self._cause = float(deadline.STEP_SECONDS), time.monotonic(), ""
        self._room, self._over = MAX_OUTPUT_CHARACTERS, False
        self._nudged = 0.0  # how far into the cell, or infinity once the kernel has taken it up
        self._decisive: set[int | None] = set()

    def limit_of(self, cell: Any) -> float:
        """The seconds that a cell may take."""
        seconds = self._timeout(cell)
        return seconds if seconds and seconds > 0 else MAX_CELL_SECONDS

    def perform(
        self, folder: Path, resources: dict[str, Any], budget: float, linger: bool
    ) -> KernelDeath | None:
        """Run the cells until `budget` seconds are spent, and return the kernel's death, if it died.

        With `linger` the kernel is shut down gently, so that it closes its files.
        """
        self._budget = budget
        # The thread has an event loop of its own, so none is shared with a server or with a fork.
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(self._drive, resources | {"metadata": {"path": str(folder)}}, linger)
            try:
                while wait([done], deadline.TICK_SECONDS).not_done:
                    with self._lock:
                        self._enforce_limits()
            except BaseException:
                self._kernel.kill()
                raise
            finally:
                wait([done])
                code = self._kernel.end()
        error = done.exception()
        if error and self._cell is None:
            words = self._cause or self._kernel.last_words() or error
            raise GraderError(f"the kernel did not start: {words}")
        if error and self._cell is not None and (self._cause or isinstance(error, DeadKernelError)):
            return KernelDeath(self._cell, self._cause, code)
        return done.result()

    def execute_cell(self, execute: Any, cell: Any, index: int) -> None:
        """Call `execute` under the cell's time limit, unless the cell is skipped or time is up."""
        if cell.cell_type != "code":
            execute()
        elif index in self._skipped:
            cell.outputs = self._skipped[index]
        elif self.seconds > self._budget and cell.source.strip():
            cell.outputs = [error_output(NOT_RUN, "The cells above used up the time of the whole notebook.")]
        else:
            with self._lock:
                self._cell, self._limit, self._started = index, self.limit_of(cell), time.monotonic()
                self._meter.reset()
                self._nudged = 0.0
            try:
                execute()
            finally:
                with self._lock:
                    self.seconds += self._meter.working + self._meter.asleep
                    self._meter.reset()
                    self._started = time.monotonic()
                if index in self.timed_out:  # first, since a result before it would earn the points
                    text = f"The cell was still running after {self._limit:g} s."
                    cell.outputs.insert(0, error_output(TIMED_OUT, text))

    def admits(self, message: dict[str, Any]) -> bool:
        """Whether there is room for a message. Past the limit, only what decides a cell's score is kept."""
        kind, content = message["msg_type"], message["content"]
        self._nudged = math.inf
        if kind in ("status", "execute_input", "clear_output"):
            return True
        self._room -= 200 + len(str(content)) + sum(map(len, message.get("buffers", ())))
        if self._room >= 0:
            return True
        decides = kind in ("error", "execute_result") or content.get("name") == "stderr"
        if not decides or self._cell in self._decisive:
            return False
        self._decisive.add(self._cell)
        text = "[the notebook printed too much to keep this]"
        plain = str(content.get("data", {}).get("text/plain", text))[:100]
        content.update(text=text, traceback=[text], evalue=text, data={"text/plain": plain}, metadata={})
        return True

    def _drive(self, resources: dict[str, Any], linger: bool) -> None:
        """Run the notebook on this thread's event loop, and then close the loop and the sockets."""
        manager = self._kernel.manager
        manager.client_factory = _Client
        self._loop = loop = ensure_event_loop()
        try:
            self._step.preprocess(self.notebook, resources, km=manager)
            self._over = True
            if linger:
                loop.run_until_complete(manager.request_shutdown())
                with contextlib.suppress(TimeoutError):
                    loop.run_until_complete(asyncio.wait_for(_ended(manager), GRACE_SECONDS))
        finally:
            with self._lock:
                self._over = True
            if client := self._step.kc:
                client.stop_channels()
                client.context.destroy(linger=0)
            tasks = asyncio.all_tasks(loop)
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.gather(*tasks, asyncio.sleep(0), return_exceptions=True))
            manager.context.destroy(linger=0)
            loop.close()

    def _enforce_limits(self) -> None:
        """Read the kernel's use of time and memory, and interrupt or kill it if it is past a limit."""
        if self._cause or not self._kernel.pid:
            return
        self._meter.add(*deadline.reading(self._kernel.pid))
        elapsed = time.monotonic() - self._started
        used = max(min(elapsed, self._meter.working + self._meter.asleep), elapsed / MAX_SLOWDOWN)
        if self._cell is not None and not self._over and elapsed > self._nudged + NUDGE_SECONDS:
            self._nudged = elapsed
            self._loop.call_soon_threadsafe(self._step.kc.kernel_info)
        self._cause = self._kernel.excess()
        if used > self._limit + GRACE_SECONDS:
            self._cause = (
                self._cause or f"was still running after {self._limit:g} s, and ignored an interrupt"
            )
        if self._cause:
            self._kernel.kill()
        elif used > self._limit and self._cell not in (None, *self.timed_out) and not self._over:
            self.timed_out.add(self._cell or 0)
            self._kernel.interrupt()


class _Watched:
    """Mixed into the course's `Execute`, so that a `NotebookRun` sees each cell and each message."""

    run: NotebookRun

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        # nbclient's limits go by the clock, and would count the time that other kernels take. It reads its
        # settings again at the start of a notebook, so they are lifted here.
        self.timeout, self.timeout_func, self.iopub_timeout = None, None, MAX_CELL_SECONDS * MAX_SLOWDOWN
        own, outcome = super().preprocess_cell, []  # type: ignore[misc]
        self.run.execute_cell(lambda: outcome.append(own(cell, resources, index)), cell, index)
        return outcome[0] if outcome else (cell, resources)

    def process_message(self, message: Any, cell: Any, index: int) -> Any:
        return super().process_message(message, cell, index) if self.run.admits(message) else None  # type: ignore[misc]

    def on_cell_executed(self, **details: Any) -> None:
        super().on_cell_executed(**details)  # type: ignore[misc]
        payload = details["execute_reply"]["content"].get("payload", ())
        if any(each.get("source") == "ask_exit" and not each.get("keepkernel") for each in payload):
            raise DeadKernelError("exit() was called")  # or the next cell would be blamed


class _Channel(AsyncZMQSocketChannel):
    """A shell channel that misses no reply."""

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        """Poll for a message: a send, as for a widget, can swallow the signal that a reply has come."""
        while timeout is None:
            with contextlib.suppress(Empty):
                return await super().get_msg(deadline.TICK_SECONDS)
        return await super().get_msg(timeout)


class _Client(AsyncKernelClient):
    """A kernel client that starts quickly."""

    shell_channel_class = Type(_Channel)

    def start_channels(self, *channels: bool, **named: bool) -> None:
        """Start all channels but the heartbeat: the kernel is watched by its process."""
        super().start_channels(hb=False)

    def stop_channels(self) -> None:
        for channel in self.shell_channel, self.iopub_channel, self.stdin_channel, self.control_channel:
            channel.stop()

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Wait until the kernel answers. jupyter_client's own then idles for a fifth of a second."""
        while True:
            self.kernel_info()
            with contextlib.suppress(Empty):
                await self.get_shell_msg(timeout=NUDGE_SECONDS)
                await self.get_iopub_msg(timeout=0.05)  # until it has subscribed, outputs would be lost
                return
            if not await self.is_alive():
                raise RuntimeError("it ended at once")


async def _ended(manager: Any) -> None:
    while await manager.is_alive():
        await asyncio.sleep(0.005)


def error_output(name: str, text: str) -> Any:
    """A cell's output for an error that the grader adds."""
    return nbformat.from_dict(
        {"output_type": "error", "ename": name, "evalue": text, "traceback": [f"{name}: {text}"]}
    )
