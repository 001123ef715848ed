"""An ordinary assignment as a job for the pool."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.errors import Unreadable
from autograder.grading.workers.job import Job, Worker
from autograder.intake.files import is_notebook
from autograder.ordinary.finding import MAX_DATA_BYTES, find_notebooks, plain_files
from autograder.ordinary.repair import repair
from autograder.ordinary.steps import Steps, apply, resources_for
from autograder.ordinary.template import NotebookTemplate
from autograder.ordinary.worker import NotebookWorker, PreparedWork, WorkerSetup, failure
from autograder.results import Result

# Libraries that import quietly and start no thread, so that a kernel can be forked with them loaded.
_FORKABLE = "numpy|pandas|matplotlib|scipy|sklearn|seaborn|sympy|networkx|nose|statsmodels|PIL"
_IMPORT = re.compile(rf"^\s*(?:import|from)\s+((?:{_FORKABLE})\b[\w.]*)(?:\s+import\s+(\w+))?", re.M)


@dataclass(frozen=True)
class Submitter:
    """Whose a submission is, and the folder of the course in which nbgrader would run it."""

    student: str
    folder: str


@dataclass(frozen=True)
class SubmissionReader:
    """Makes a submission ready to run. It stays with the course, whose own steps may read the gradebook."""

    assignment: str
    db_url: str
    templates: Sequence[NotebookTemplate]
    steps: Steps
    ignore: Sequence[str]
    owners: Mapping[Path, Submitter]

    def read(self, path: Path, replaced: Mapping[str, Path]) -> PreparedWork:
        """Find and repair a submission's notebooks, and read its other files but for the `replaced` ones."""
        owner, files = self.owners[path], plain_files(path, self.ignore)
        found = find_notebooks(files, self.templates)
        notebooks, resources, notes = {}, {}, []
        for template in self.templates:
            if own := found.get(template.name):
                notebook, repairs = repair(own.cells, template, overwrite=self.steps.overwrites)
                given = resources_for(owner.student, self.assignment, template.name, self.db_url)
                notebooks[template.name] = apply(self.steps.before, notebook, given)
                resources[template.name] = given | {"nbgrader": given["nbgrader"] | {"db_url": ""}}
                if own.file != template.file:
                    notes.append(f"{own.file} was graded as {template.file}.")
                notes += [f"{other} is another version, and was not graded." for other in own.others]
                notes += [f"{template.file}: {note}" if len(self.templates) > 1 else note for note in repairs]
        taken = [*replaced, *(template.file for template in self.templates)]
        data = _read_data(files, notebook=next(iter(found.values())).file, taken=taken)
        return PreparedWork(
            str(path),
            folder=owner.folder,
            notebooks=notebooks,
            resources=resources,
            files=data,
            notes=tuple(notes),
        )


@dataclass(frozen=True)
class NotebookJob:
    """The `Job` of an ordinary assignment. One that has travelled to another machine has no `reader`."""

    setup: WorkerSetup
    reader: SubmissionReader | None

    def read(self, path: Path) -> PreparedWork:
        """Prepare a submission. One that cannot be read carries its failure."""
        assert self.reader
        try:
            return self.reader.read(path, self.setup.files)
        except Exception as error:  # which may be in a preprocessor of the course's
            return PreparedWork(str(path), failure=self.failure(path, error))

    def worker(self, unconfined: bool, private: Sequence[str]) -> Worker:
        """A worker that runs the notebooks in kernels."""
        return NotebookWorker(self.setup, unconfined, private)

    def failure(self, path: Path, error: BaseException) -> Result:
        """The result of a submission that has no score."""
        return failure(str(path), self.setup.max_score, error)

    def pack(self) -> tuple[Job, dict[str, bytes]]:
        """The job as it travels to another machine, and the instructor's files."""
        files = {name: file.read_bytes() for name, file in self.setup.files.items()}
        return NotebookJob(self.setup, reader=None), files

    def unpack(self, root: Path) -> Job:
        """The job on a machine that has the instructor's files in `root`."""
        files = {name: root / name for name in self.setup.files}
        return replace(self, setup=replace(self.setup, files=files))


def libraries(templates: Sequence[NotebookTemplate]) -> tuple[str, ...]:
    """What to import before kernels are forked: the handout's libraries, unless a test looks for them."""
    sources = [cell.source for template in templates for cell in template.handout if cell.kind == "code"]
    sources += [slot.source for template in templates for slot in template.slots.values()]
    code = "\n".join(sources)
    if "sys.modules" in code:
        return ()
    names = (name for module, part in _IMPORT.findall(code) for name in (module, f"{module}.{part}"))
    return tuple(dict.fromkeys(name for name in names if not name.endswith(".")))


def _read_data(files: dict[str, Path], notebook: str, taken: Sequence[str]) -> dict[str, bytes]:
    """Read the files that are no notebooks. What lies beside `notebook` lies beside it when it runs."""
    folder, slash, _ = notebook.rpartition("/")
    beside = folder + slash
    data = {name: file for name, file in files.items() if not name.startswith(beside)}
    data |= {name.removeprefix(beside): file for name, file in files.items() if name.startswith(beside)}
    data = _without_clashes({name: file for name, file in data.items() if not is_notebook(name)}, taken)
    if sum(file.stat().st_size for file in data.values()) > MAX_DATA_BYTES:
        raise Unreadable(f"its own files are larger than the limit of {MAX_DATA_BYTES >> 20} MB")
    return {name: file.read_bytes() for name, file in data.items()}


def _without_clashes(files: dict[str, Path], taken: Sequence[str]) -> dict[str, Path]:
    """The files that can be written beside the `taken` ones: no path is used twice, or for a folder."""
    names = {Path(name) for name in taken}
    folders = {parent for name in [*names, *map(Path, files)] for parent in name.parents}
    return {
        name: file
        for name, file in files.items()
        if Path(name) not in folders and names.isdisjoint([Path(name), *Path(name).parents])
    }
