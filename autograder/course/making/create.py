"""Makes a course, joins an nbgrader course, or refreshes one. Nothing of the instructor's is replaced."""

from __future__ import annotations

import os
import re
import shutil
import sysconfig
from collections.abc import Collection
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from nbgrader.converters import NbGraderException
from nbgrader.coursedir import CourseDirectory

from autograder.course.layout import CONFIG_FILE, Course, load_config, ordinary_assignments, our_assignments
from autograder.course.making.refresh import replace_files, update_checks
from autograder.course.seam.generate import GenerateAssignment
from autograder.course.seam.guard import write_guard
from autograder.course.shipping.handout import course_files
from autograder.course.store.scheme import OrdinaryScheme
from autograder.errors import GraderError, UsageError
from autograder.files import write_whole
from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import builtin_assignments
from autograder.grading.loading.packing import missing_datasets

DEFAULT = "assignment1"

_NEW_CONFIG = """\
c = get_config()  # noqa: F821

c.CourseDirectory.course_id = {id!r}
"""
_OUR_CONFIG = """
# The autograder grades every assignment, confined: by the checks of its rubric.toml, or by its own tests.
import autograder.course.plugin  # noqa: E402

autograder.course.plugin.install(get_config())  # noqa: F821

# c.Autograder.jobs = 4                         # submissions at once; by default, one for each core
# c.Autograder.scheduler = "tls://host:8786"    # grade on a Dask cluster
# c.Autograder.unconfined = True                # only for code that you trust; see `autograder doctor`
"""
_INSTALLED = re.compile(rb"^[^#\n]*autograder\.course\.plugin", re.M)


def init_course(
    folder: Path,
    name: str | None = None,
    *,
    only: Collection[str] | None = None,
) -> tuple[Path, list[str]]:
    """Make or refresh the course in `folder`. Return its root, and its assignments that have a rubric.

    `name` is a built-in assignment to add. With `only`, none is added, and just those named there are
    refreshed.
    """
    if name is not None and not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"an assignment's name has only letters, digits and . _ -, and {name!r} has not")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file, not a folder")
    # For a new gradebook nbgrader runs `alembic`, which is not on PATH unless the environment is active.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / CONFIG_FILE
    with chdir(folder):
        app = load_config() if config.is_file() else None
        directory = CourseDirectory(parent=app)
        root = Path(directory.root)
        ours = our_assignments(root)
        wants_default = DEFAULT in ours or not (ours or _taken(directory, DEFAULT))
        if only is None and (name or wants_default):
            _add_assignment(directory, name or DEFAULT)
        ours = our_assignments(root)
        for path, data in course_files().items():  # which test assignments with a rubric
            if ours and not (root / path).exists():
                write_whole(root / path, data)
        _configure(config)
        write_guard(folder)
        app = load_config()
        whole = Course(CourseDirectory(parent=app), "", app.config)
        _refresh(whole, ours if only is None else only)
    return root, ours


def _refresh(whole: Course, names: Collection[str]) -> None:
    """Bring each assignment and what is derived from it up to date. One that fails holds up no other."""
    root, failures = whole.root, []
    courses = [replace(whole, assignment=name) for name in our_assignments(root)]
    with whole.locked():
        if courses and len(names) == len(courses):
            for line in update_checks(courses):
                print(line)
        for course in [each for each in courses if each.assignment in names]:
            try:
                if datasets := missing_datasets(Assignment.load(root, course.assignment)):
                    replace_files(courses, datasets)
                _generate(course.assignment)
            except UsageError as error:
                failures.append(f"{course.assignment} was not refreshed: {error}")
        try:
            _record_stock_grades(whole)
        except GraderError as error:
            failures.append(f"nbgrader's own grades were not read: {error}")
    if failures:
        raise UsageError("\n".join(failures))


def _record_stock_grades(whole: Course) -> None:
    """Keep a record of each grade that nbgrader gave before the course was joined."""
    for name in ordinary_assignments(whole.directory):
        with whole.gradebook() as gradebook:
            scheme = OrdinaryScheme.of(replace(whole, assignment=name), gradebook)
        scheme.stock.store_all()


def _taken(directory: CourseDirectory, name: str) -> Path | None:
    """A folder that an assignment of that name would need, if one exists already."""
    source = Path(directory.format_path(directory.source_directory, ".", name))
    return next(filter(Path.exists, (Path(directory.root, name), source)), None)


def _add_assignment(directory: CourseDirectory, name: str) -> None:
    """Copy a built-in assignment and its solution into the course, as far as they are missing."""
    root = Path(directory.root)
    builtin = builtin_assignments().get(name) or builtin_assignments()[DEFAULT]
    solutions = builtin.parent / "solutions"
    present = name in our_assignments(root)
    if not present and (taken := _taken(directory, name)):
        raise UsageError(
            f"{taken} exists, and is not ours: give this one another name, with --assignment NAME"
        )
    for notebook in (root / name if present else builtin).glob("*.ipynb"):
        # The files of a solution belong together: an instructor's own gets none of ours beside it.
        if not (root / "solutions" / f"{notebook.stem}.py").exists():
            files = [*solutions.glob(f"{notebook.stem}_*"), *solutions.glob(f"{notebook.stem}.*")]
            for file in sorted(files, key=lambda file: file.name == f"{notebook.stem}.py"):
                if not (root / "solutions" / file.name).exists():
                    write_whole(root / "solutions" / file.name, file.read_bytes())
    if not present:
        partial = root / f".{name}.partial"
        ignored = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(builtin, partial, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
        partial.rename(root / name)


def _configure(config: Path) -> None:
    """Write nbgrader_config.py, or append the lines that install the plugin."""
    if not config.is_file():
        id = re.sub(r"[^\w.-]+", "-", config.parent.name)
        # A gradebook that is already there was made without a course id, and must keep that.
        head = _NEW_CONFIG.format(id="" if (config.parent / "gradebook.db").exists() else id)
        write_whole(config, (head + _OUR_CONFIG).encode())
    elif not _INSTALLED.search(text := config.read_bytes()):
        with config.open("ab") as file:
            if not text.endswith(b"\n"):
                file.write(b"\n")
            file.write(_OUR_CONFIG.encode())


def _generate(name: str) -> None:
    """Run `nbgrader generate_assignment --force`."""
    app = load_config()
    directory = CourseDirectory(parent=app)
    directory.assignment_id, directory.notebook_id = name, "*"
    converter = GenerateAssignment(coursedir=directory, parent=app)
    converter.force = converter.create_assignment = True
    try:
        converter.start()
    except NbGraderException:
        raise UsageError("the cause is given above") from None
