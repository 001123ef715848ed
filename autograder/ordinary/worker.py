"""Runs one submission's notebooks in order, in one folder, and again without a cell that ends its kernel."""

from __future__ import annotations

import copy
import os
import shutil
import signal
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat

from autograder.errors import GraderError, Unreadable
from autograder.ordinary.execute import NOT_RUN, STOPPED, ExecuteStep, KernelDeath, NotebookRun, error_output
from autograder.ordinary.finding import plain_files
from autograder.results import Result
from autograder.runner.kernels.access import MAX_WRITTEN_BYTES, Access
from autograder.runner.kernels.interface import Kernels, UnconfinedKernels, kernel_spec

MAX_RESTARTS = 3
SPARE_CELLS = 3  # how many cells of their own a student may have time out, beside all of the handout's


@dataclass(frozen=True)
class WorkerSetup:
    """What all of an assignment's submissions share.

    `files` are the instructor's, which replace the student's. `links` stand beside the working folder, as
    the course's own folders do in nbgrader. `code_cells` is the most that one of the notebooks has.
    """

    execution: ExecuteStep
    kernels: tuple[str, ...]
    libraries: tuple[str, ...]
    access: Access
    files: dict[str, Path]
    links: dict[str, str]
    code_cells: int
    max_score: float


@dataclass(frozen=True)
class PreparedWork:
    """A student's notebooks, ready to run, with their other files. They run in `folder` of the course."""

    path: str
    folder: str = ""
    notebooks: dict[str, Any] = field(default_factory=dict)
    resources: dict[str, dict[str, Any]] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    failure: Result | None = None


@dataclass(frozen=True)
class ExecutedWork:
    """The notebooks with their outputs, the student's files, and those that the notebooks wrote."""

    notebooks: dict[str, Any]
    files: dict[str, bytes]
    written: dict[str, bytes]


class NotebookWorker:
    """Runs submissions in kernels. Its results have no checks: the course scores the notebooks later."""

    def __init__(self, setup: WorkerSetup, unconfined: bool, private: Sequence[str]) -> None:
        self._setup, self._unconfined, self._private = setup, unconfined, private
        self._kernels: Kernels | None = None

    def grade(self, work: PreparedWork) -> tuple[Result, ExecutedWork | None]:
        """Run a submission's notebooks. Return its result, and the notebooks unless that failed."""
        if work.failure:
            return work.failure, None
        try:
            self._kernels = kernels = self._kernels or self._open()
            executed = self._run(work, kernels)
        except Exception as error:
            self.close()
            return failure(work.path, self._setup.max_score, error), None
        score = self._setup.max_score
        return Result(work.path, "graded", score, notes=work.notes, confinement=kernels.confinement), executed

    def close(self) -> None:
        """End the kernels. The next submission starts new ones."""
        kernels, self._kernels = self._kernels, None
        if kernels:
            kernels.close()

    def _open(self) -> Kernels:
        """Start the source of kernels, after checking that each kernel is installed."""
        setup = self._setup
        for name in setup.kernels:
            kernel_spec(name)  # says so if it is missing
        if self._unconfined:
            return UnconfinedKernels()
        from autograder.runner.sandbox.verify import require_method

        require_method()  # before what only Linux can import
        from autograder.runner.kernels.confined import ConfinedKernels

        return ConfinedKernels(
            setup.kernels, access=setup.access, private=self._private, libraries=setup.libraries
        )

    def _run(self, work: PreparedWork, kernels: Kernels) -> ExecutedWork:
        """Run the notebooks in a new workspace, as often as a kernel's death makes that necessary."""
        history = _History()
        while True:
            with kernels.workspace() as root:
                folder = self._stage(work, root)
                before = {name: _version(file) for name, file in plain_files(folder, ()).items()}
                notebooks = {}
                for name in work.notebooks:
                    notebooks[name] = self._run_notebook(work, name, kernels, root, history)
                    if notebooks[name] is None:
                        break
                else:
                    return ExecutedWork(notebooks, work.files, _written(root, folder, before))

    def _run_notebook(
        self, work: PreparedWork, name: str, kernels: Kernels, root: Path, history: _History
    ) -> Any:
        """The notebook with its outputs, or None if the submission has to start again."""
        notebook, setup = copy.deepcopy(work.notebooks[name]), self._setup
        kernel = setup.execution.config.Execute.get("kernel_name")
        kernel = kernel or notebook.metadata.get("kernelspec", {}).get("name") or "python3"
        run = NotebookRun(notebook, setup.execution, kernels.new(kernel), history.skipped[name])
        longest = max(map(run.limit_of, notebook.cells), default=0)
        death = run.perform(
            root / work.folder,
            work.resources[name],
            budget=longest * (setup.code_cells + SPARE_CELLS),
            linger=name != [*work.notebooks][-1],
        )
        for index in run.timed_out:
            history.skipped[name][index] = notebook.cells[index].outputs
        return None if death and history.tries_again(name, notebook, death) else notebook

    def _stage(self, work: PreparedWork, root: Path) -> Path:
        """Write the submission, the instructor's files and the links, and return the working folder."""
        folder = root / work.folder
        folder.mkdir(parents=True)
        notebooks = {
            f"{name}.ipynb": nbformat.v4.writes(each).encode() for name, each in work.notebooks.items()
        }
        for name, content in (work.files | self._setup.files | notebooks).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, folder / name)
                (folder / name).chmod(content.stat().st_mode | 0o600)
            else:
                (folder / name).write_bytes(content)
        for name, target in self._setup.links.items():
            link = root / name
            if not os.path.lexists(link) and not any(map(Path.is_symlink, link.parents[: name.count("/")])):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        return folder


class _History:
    """What earlier attempts at a submission have shown."""

    def __init__(self) -> None:
        self.skipped: dict[str, dict[int, list[Any]]] = defaultdict(dict)
        self._killed: set[tuple[str, int]] = set()
        self._restarts = 0

    def tries_again(self, name: str, notebook: Any, death: KernelDeath) -> bool:
        """Note a kernel's death, and say whether to start again.

        After the last restart that is allowed, the cells below the death earn nothing.
        """
        # A machine that is short of memory kills too, so once is not held against the student.
        is_doubtful = not death.cause and death.code == -getattr(signal, "SIGKILL", 9)
        if is_doubtful and (name, death.cell) not in self._killed and len(self._killed) <= MAX_RESTARTS:
            self._killed.add((name, death.cell))
            return True
        cell = notebook.cells[death.cell]
        text = f"The cell {death.cause or 'ended its kernel'}."
        cell.outputs = self.skipped[name][death.cell] = [error_output(STOPPED, text), *cell.outputs]
        self._restarts += 1
        if self._restarts <= MAX_RESTARTS:
            return True
        for later in notebook.cells[death.cell + 1 :]:
            if later.cell_type == "code":
                later.outputs = [error_output(NOT_RUN, "The cells above ended the kernel too often.")]
        return False


def failure(path: str, max_score: float, error: BaseException) -> Result:
    """The result of a submission that has no score."""
    if isinstance(error, Unreadable):
        return Result(path, "unreadable", max_score, error=str(error))
    cause = str(error) if isinstance(error, GraderError) else f"{type(error).__name__}: {error}"
    return Result(path, "grader-error", max_score, error=cause)


def _version(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_ctime_ns


def _written(root: Path, folder: Path, before: dict[str, tuple[int, int]]) -> dict[str, bytes]:
    """The files that the notebooks made or changed, as far as they can be read and fit the limit."""
    files, room = {}, MAX_WRITTEN_BYTES
    # The notebooks may have put a link in the folder's place.
    if folder.resolve() != root.resolve() / folder.relative_to(root):
        return {}
    try:
        for name, file in plain_files(folder, ("__pycache__",)).items():
            if before.get(name) != _version(file) and PurePosixPath(name).suffix != ".ipynb":
                room -= file.stat().st_size
                if room >= 0:
                    files[name] = file.read_bytes()
    except (Unreadable, OSError):
        return {}
    return files
