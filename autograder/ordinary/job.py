"""An ordinary assignment as a job for the pool."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autograder.errors import Unreadable
from autograder.grading.workers.job import Job, Worker
from autograder.intake.files import is_notebook
from autograder.ordinary.finding import MAX_DATA_BYTES, find_notebooks, plain_files
from autograder.ordinary.repair import repair
from autograder.ordinary.steps import Steps, apply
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

    def resources(self, student: str, notebook: str) -> dict[str, Any]:
        """What nbgrader gives its preprocessors."""
        ids = {"student": student, "assignment": self.assignment, "notebook": notebook}
        return {
            "unique_key": notebook,
            "metadata": {"name": notebook},
            "nbgrader": ids | {"db_url": self.db_url},
        }

    def read(self, path: Path, replaced: Mapping[str, Path]) -> PreparedWork:
        """`replaced` names the files that the instructor's take the place of."""
        owner, files = self.owners[path], plain_files(path, self.ignore)
        found = find_notebooks(files, self.templates)
        notebooks, resources, notes = {}, {}, []
        for template in self.templates:
            if own := found.get(template.name):
                notebook, repairs = repair(own.cells, template, overwrite=self.steps.overwrites)
                given = self.resources(owner.student, template.name)
                notebooks[template.name] = apply(self.steps.before, notebook, given)
                resources[template.name] = given | {"nbgrader": given["nbgrader"] | {"db_url": ""}}
                notes += [f"{own.file} was graded as {template.file}."] * (own.file != template.file)
                notes += [f"{other} is another version, and was not graded." for other in own.others]
                notes += [f"{template.file}: {note}" if self.templates[1:] else note for note in repairs]
        # What lies beside a notebook that came in a subfolder lies beside it when it runs.
        beside = "".join(next(iter(found.values())).file.rpartition("/")[:2])
        data = {name: file for name, file in files.items() if not name.startswith(beside)}
        data |= {name.removeprefix(beside): file for name, file in files.items() if name.startswith(beside)}
        taken = [*replaced, *(template.file for template in self.templates)]
        data = _without_clashes({name: file for name, file in data.items() if not is_notebook(name)}, taken)
        if sum(file.stat().st_size for file in data.values()) > MAX_DATA_BYTES:
            raise Unreadable(f"its own files are larger than the limit of {MAX_DATA_BYTES >> 20} MB")
        contents = {name: file.read_bytes() for name, file in data.items()}
        return PreparedWork(str(path), owner.folder, notebooks, resources, contents, tuple(notes))


@dataclass(frozen=True)
class NotebookJob:
    """A job that has travelled to another machine has no `reader`."""

    setup: WorkerSetup
    reader: SubmissionReader | None

    def read(self, path: Path) -> PreparedWork:
        assert self.reader
        try:
            return self.reader.read(path, self.setup.files)
        except Exception as error:  # which may be in a preprocessor of the course's
            return PreparedWork(str(path), failure=self.failure(path, error))

    def worker(self, unconfined: bool, private: Sequence[str]) -> Worker:
        return NotebookWorker(self.setup, unconfined, private)

    def failure(self, path: Path, error: BaseException) -> Result:
        return failure(str(path), self.setup.max_score, error)

    def pack(self) -> tuple[Job, dict[str, bytes]]:
        return NotebookJob(self.setup, None), {
            name: file.read_bytes() for name, file in self.setup.files.items()
        }

    def unpack(self, root: Path) -> Job:
        return replace(
            self, setup=replace(self.setup, files={name: root / name for name in self.setup.files})
        )


def libraries(templates: Sequence[NotebookTemplate]) -> tuple[str, ...]:
    """What to import before kernels are forked: the handout's libraries, unless a test looks for them."""
    sources = [cell.source for template in templates for cell in template.handout if cell.kind == "code"]
    sources += [slot.source for template in templates for slot in template.slots.values()]
    code = "\n".join(sources)
    if "sys.modules" in code:
        return ()
    names = (name for module, part in _IMPORT.findall(code) for name in (module, f"{module}.{part}"))
    return tuple(dict.fromkeys(name for name in names if not name.endswith(".")))


def _without_clashes(files: dict[str, Path], taken: Sequence[str]) -> dict[str, Path]:
    """The files that have neither the name of another, nor one of another's folder, nor it one of theirs."""
    names = {Path(name) for name in taken}
    folders = {parent for name in [*names, *map(Path, files)] for parent in name.parents}
    return {
        name: file
        for name, file in files.items()
        if Path(name) not in folders and names.isdisjoint([Path(name), *Path(name).parents])
    }
