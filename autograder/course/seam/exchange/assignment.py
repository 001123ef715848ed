"""`nbgrader release_assignment`: students get the datasets too, and do not hand them back in."""

from __future__ import annotations

import shutil
from pathlib import Path

from nbgrader.exchange import default

from autograder.course.layout import our_assignments
from autograder.course.seam.exchange.step import ExchangeStep
from autograder.datasets import DELIVERED, POINTER
from autograder.errors import UsageError
from autograder.files import visible_files, write_whole
from autograder.grading.assignment import Assignment
from autograder.grading.loading.packing import student_datasets

# Every handout with the old checks had this module.
_OLD_DIAGNOSIS = "autograder/authoring/diagnosis.py"


class ReleaseAssignment(ExchangeStep):
    """Releases an assignment that has a rubric with its datasets, and any other as it is."""

    def start(self) -> None:
        """Release the assignment. Refuses a handout that an earlier version made."""
        root, name = Path(self.coursedir.root), self.coursedir.assignment_id.rstrip("/")
        release = self.course_folder(self.coursedir.release_directory)
        if name not in our_assignments(root) or not release.is_dir():
            return self.run_exchange()
        with self.reporting(), self.using_settings(assignment_id=name):
            if (release / _OLD_DIAGNOSIS).exists():
                raise UsageError(
                    f"{release} was made by an earlier version, and its code gives answers away: "
                    "run `autograder init .`, then release it again"
                )
            datasets = student_datasets(Assignment.load(root, name))
            data = {str(Path(path).relative_to("datasets")): content for path, content in datasets.items()}
            # Only of nbgrader's own exchange do we know that students can read its disk.
            if self.factory.release_assignment is default.ExchangeReleaseAssignment:
                self.run_exchange()
                if data:
                    self._share(data)
            else:
                self._send(release, data)
                self._confirm()

    def _send(self, release: Path, data: dict[str, bytes]) -> None:
        """Have the exchange release a copy of the folder, with `data` in it."""
        # Filters that were set to keep submissions small must not hold back the data.
        with self.staging(include=["*"], max_file_size=0):
            folder = self.course_folder(self.coursedir.release_directory)
            shutil.copytree(release, folder)
            for name, content in data.items():
                write_whole(folder / DELIVERED / name, content)
            self.run_exchange()

    def _share(self, data: dict[str, bytes]) -> None:
        """Keep one copy of the data in the exchange, and name its place in the released folder."""
        shared = self.coursedir.groupshared
        folder, mode = Path(self.exchange.course_path).absolute() / "datasets", 0o664 if shared else 0o644
        for name, content in data.items():
            for parent in reversed(Path(name).parents):
                self.exchange.ensure_directory(str(folder / parent), 0o2775 if shared else 0o755)
            if not (folder / name).is_file() or (folder / name).read_bytes() != content:
                write_whole(folder / name, content, mode)
        # A file that has left a dataset's folder would otherwise still be part of the students' copy.
        for name in {Path(name).parts[0] for name in data}:
            for file in list(visible_files(folder / name)):
                if not Path(self.coursedir.root, "datasets", file.relative_to(folder)).exists():
                    file.unlink()
        write_whole(Path(self.exchange.dest_path) / POINTER, f"{folder}\n".encode(), mode)

    def _confirm(self) -> None:
        """Fail unless the exchange now lists the assignment: ngshare only warns of a refused upload."""
        name, exchange = self.coursedir.assignment_id, self.exchange
        if self.factory.list is default.ExchangeList:
            return  # it sees only nbgrader's own folder, which need not be where the release went
        with self.using_settings(assignment_id=""):  # asked about one name, ngshare only repeats it
            lister = self.factory.List(coursedir=self.coursedir, authenticator=exchange.authenticator)
        if not any(entry["assignment_id"] == name for entry in lister.start()):
            exchange.fail(f"{name} was not released: the exchange does not list it. See its messages above.")
