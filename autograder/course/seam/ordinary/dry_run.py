"""Runs the instructor's own notebooks before the class's, so that confinement costs no student points."""

from __future__ import annotations

from contextlib import closing
from logging import Logger
from typing import Any

from autograder.course.seam.ordinary.jobs import JobFactory
from autograder.errors import GraderError, UsageError
from autograder.grading.pool import Options, run_job
from autograder.ordinary.needs import missing_modules
from autograder.ordinary.scoring import failures
from autograder.outputs.text import printable

INSTRUCTOR = "instructor"  # whose the source notebooks are while they run


class SourceRun:
    """A run of the notebooks in source/, whose scores are not kept."""

    def __init__(self, jobs: JobFactory, log: Logger) -> None:
        self._jobs, self._log = jobs, log
        course = jobs.scheme.course
        self._source = course.folder(course.directory.source_directory)

    def check(self, options: Options) -> set[str]:
        """Raise UsageError if a cell fails only when it is confined. Return the modules that are missing."""
        if not any((self._source / template.file).is_file() for template in self._jobs.templates):
            self._log.warning("%s has no notebook in %s to try first", self._jobs.scheme.name, self._source)
            return set()
        notebooks = self._run(options)
        failed = self._failures(notebooks)
        if failed and not options.unconfined:
            unconfined = self._failures(self._run(Options(jobs=1, unconfined=True)))
            if only_confined := failed.keys() - unconfined.keys():
                notebooks = self._run(options)  # once more, since a test may be random
                for where, cause in self._failures(notebooks).items():
                    if where in only_confined:
                        raise UsageError(self._refusal(notebooks, f"{where}: {cause}"))
        for where, cause in list(failed.items())[:3]:
            self._log.warning("%s", printable(f"Your own {where} fails: {cause}"))
        return {name for notebook in notebooks.values() for name in missing_modules(notebook)}

    def _run(self, options: Options) -> dict[str, Any]:
        job = self._jobs.job({self._source: INSTRUCTOR}, options)
        with closing(run_job(job, [self._source], options)) as outcomes:
            ((_, result, made),) = outcomes
        if result.status != "graded":
            raise GraderError(f"nobody was graded, since {self._source} could not be run: {result.error}")
        return made.notebooks

    def _failures(self, notebooks: dict[str, Any]) -> dict[str, str]:
        return {
            f"{template.file}, {place}": cause
            for template in self._jobs.templates
            if template.name in notebooks
            for place, cause in failures(notebooks[template.name], template).items()
        }

    def _refusal(self, notebooks: dict[str, Any], failure: str) -> str:
        """The message that stops the grading, with the settings that may mend the failure."""
        advisor = self._jobs.advisor(INSTRUCTOR)
        if " MB of memory" in failure:
            needs = [f"c.Autograder.memory_mb = {2 * self._jobs.access.memory_mb}"]
        elif "still running after" in failure:
            needs = ["a larger c.Execute.timeout, since each kernel has one core"]
        else:
            needs = [need for notebook in notebooks.values() for need in advisor.needs(notebook)]
        needs = needs or [need for notebook in notebooks.values() for need in advisor.mentioned(notebook)]
        lines = [
            f"nobody was graded, since your own notebook in {self._source} fails only when it is confined.",
            failure,
        ]
        if not needs:
            return "\n".join([*lines, "docs/ordinary.md lists the settings that open what a notebook needs."])
        return "\n".join([*lines, "It seems to need this in nbgrader_config.py:", *dict.fromkeys(needs)])
