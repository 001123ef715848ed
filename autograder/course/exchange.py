"""`nbgrader release_assignment`: students of an exchange share one copy of the images."""

from __future__ import annotations

from pathlib import Path

from nbgrader.exchange.default import ExchangeReleaseAssignment

from autograder.cifar10.locate import POINTER
from autograder.course.handout import dataset_files
from autograder.course.layout import our_assignments
from autograder.files import write_whole
from autograder.grading.assignment import Assignment


class ReleaseAssignment(ExchangeReleaseAssignment):
    """The images stay out of the assignment's folder, all of which `nbgrader submit` sends back."""

    def copy_files(self) -> None:
        super().copy_files()
        root, name = Path(self.coursedir.root), self.coursedir.assignment_id
        if name not in our_assignments(root):
            return
        shared = self.coursedir.groupshared
        course, mode = Path(self.course_path).absolute(), 0o664 if shared else 0o644
        self.ensure_directory(str(course / "datasets"), 0o2775 if shared else 0o755)
        for path, data in dataset_files(Assignment.load(root, name)).items():
            if not (course / path).is_file() or (course / path).read_bytes() != data:
                write_whole(course / path, data, mode)
        write_whole(Path(self.dest_path) / POINTER, f"{course / 'datasets'}\n".encode(), mode)
