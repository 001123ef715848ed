"""Turns a course's settings into the job that runs an ordinary assignment's notebooks."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from nbgrader import converters

from autograder.course.store.scheme import OrdinaryScheme
from autograder.grading.pool import Options
from autograder.ordinary.job import NotebookJob, SubmissionReader, Submitter, libraries
from autograder.ordinary.needs import AccessAdvisor
from autograder.ordinary.steps import Steps
from autograder.ordinary.worker import WorkerSetup
from autograder.runner.kernels.access import Access


class JobFactory:
    """Makes an assignment's jobs, for the instructor's notebooks and for the class alike.

    `files` are the instructor's, which replace a student's of the same name.
    """

    def __init__(self, scheme: OrdinaryScheme, converter: converters.Autograde, access: Access) -> None:
        self.scheme, self.access = scheme, access
        self.steps = Steps.of(converter)
        self.templates = scheme.handed_out
        kept = set(map(Path, converter.exclude_overwriting.get(scheme.name, ())))
        self.files = {name: file for name, file in scheme.files.items() if Path(name) not in kept}

    def job(self, students: Mapping[Path, str], options: Options) -> NotebookJob:
        """The job that runs the notebooks in these folders, each as its student's."""
        course, access = self.scheme.course, self.access
        root = course.root
        opened = root.iterdir() if options.unconfined else map(Path, [*access.readable, *access.writable])
        kernel = self.steps.execution.config.Execute.get("kernel_name")
        setup = WorkerSetup(
            execution=self.steps.execution,
            kernels=tuple({kernel or template.kernel for template in self.templates}),
            libraries=libraries(self.templates),
            access=access,
            files=self.files,
            links={path.relative_to(root).as_posix(): str(path) for path in opened if root in path.parents},
            code_cells=max(sum(cell.kind == "code" for cell in each.handout) for each in self.templates),
            max_score=self.scheme.max_score,
        )
        reader = SubmissionReader(
            assignment=self.scheme.name,
            db_url=course.directory.db_url,
            templates=self.templates,
            steps=self.steps,
            ignore=course.directory.ignore,
            owners={path: Submitter(student, self.folder(student)) for path, student in students.items()},
        )
        return NotebookJob(setup, reader)

    def folder(self, student: str) -> str:
        """Where in the course nbgrader would run a student's notebooks."""
        course = self.scheme.course
        folder = Path(os.path.normpath(course.autograded(student)))
        if course.root in folder.parents:
            return folder.relative_to(course.root).as_posix()
        return f"autograded/{student}/work"

    def advisor(self, student: str) -> AccessAdvisor:
        """What tells which settings this student's notebooks lacked."""
        course = self.scheme.course
        return AccessAdvisor(
            course.root, course.root / self.folder(student), self.access, course.secret_paths
        )
