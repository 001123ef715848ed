"""Modules, files and packages that an assignment's code needs, and students or the grader would lack."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from autograder.course.shipping.lint.sources import Snippet, file_sources, public_sources
from autograder.course.shipping.notebooks import shown_cells
from autograder.grading.assignment import Assignment
from autograder.grading.loading.authored import describe_fault, running_as
from autograder.grading.loading.helpers import Import, read_imports, with_helpers
from autograder.grading.loading.kit import RUBRIC
from autograder.grading.loading.packages import promised
from autograder.grading.rubric import where_is
from autograder.intake.code import written_files
from autograder.intake.files import is_script
from autograder.runner.child.imports import PROVIDED

_WRITES = re.compile(r"save|dump|write|retrieve|to_\w+$")
_LINK = re.compile(r"""(?:\]\(|src=["'])([^\s"')]+)""")
# `release` writes these into the handout itself.
_ALWAYS = RUBRIC, "requirements.txt"


def unmet_needs(assignment: Assignment) -> Iterator[str]:
    """A message for each module, file or package that the code needs and would not find."""
    folder = assignment.folder
    yield from _missing_entries(assignment)
    public = public_sources(assignment)
    solution = _sources(assignment, [assignment.reference_file, assignment.solution])
    handed_out = {*(folder / name for name in assignment.template.files), *(folder / "checks").rglob("*.py")}
    for source in [*public, *solution]:
        for each in read_imports(source.code, folder, None if source.cell else source.file):
            for file in each.files:
                if file.is_relative_to(folder) and file not in handed_out:
                    yield _not_handed_out(source.where(each.line), file.relative_to(folder).as_posix())
    yield from _withheld_data(assignment, [*public, *solution])
    for source in [*public, *solution, *_sources(assignment, [assignment.private_checks_file])]:
        for each in read_imports(source.code, folder):
            yield from _package_errors(assignment, source, each)
    yield from _broken_modules(assignment, public)


def data_files(folder: Path) -> list[str]:
    """The files of an assignment's folder that are neither code nor ours, by their paths in it."""
    paths = [file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file()]
    return [
        path.as_posix()
        for path in paths
        if path.suffix not in (".py", ".pyc", ".ipynb")
        and path.as_posix() not in _ALWAYS
        and not any(part.startswith(".") for part in path.parts)
    ]


def named_files(sources: Sequence[Snippet], files: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each place where the code names one of these files, with the file. What it writes does not count."""
    written = {text for source in sources for text in _written(source)}
    for source in sources:
        for node, text in source.strings:
            name = text.removeprefix("./")
            if text in written:
                continue
            # A path may be put together from its parts.
            by_name = [file for file in files if "." in name and file.endswith(f"/{name}")]
            for file in [name] if name in files else by_name:
                yield source.where(node.lineno), file


def _missing_entries(assignment: Assignment) -> Iterator[str]:
    """The files and packages that the rubric lists, and that do not exist."""
    file, rubric = assignment.folder / RUBRIC, assignment.rubric
    for name in rubric.handout:
        if not (assignment.folder / name).is_file():
            yield f"{where_is('handout', file)}: {name} is not a file in {assignment.name}/"
    for name in rubric.packages or ():
        if not find_spec(name):
            yield (
                f"{where_is('packages', file)}: {name} cannot be imported here. Install it, or give the name "
                'by which it is imported, such as "sklearn" for scikit-learn'
            )


def _sources(assignment: Assignment, files: Sequence[Path]) -> list[Snippet]:
    return file_sources(with_helpers(filter(Path.is_file, files), assignment.folder))


def _not_handed_out(where: str, name: str) -> str:
    return f'{where}: it needs {name}, which students would not get. Add "{name}" to `handout` in {RUBRIC}'


def _withheld_data(assignment: Assignment, sources: Sequence[Snippet]) -> Iterator[str]:
    """The data files that the code or a link names, and that are not handed out."""
    given = assignment.template.files
    withheld = [name for name in data_files(assignment.folder) if name not in given]
    for where, name in named_files(sources, [*given, *withheld]):
        if name in withheld:
            yield _not_handed_out(where, name)
    for cell in shown_cells(assignment):
        for link in _LINK.findall(cell.source) if cell.kind == "markdown" else ():
            if (name := link.removeprefix("./")) in withheld:
                yield _not_handed_out(f"{assignment.notebook}, {cell.place}", name)


def _written(source: Snippet) -> Iterator[str]:
    """The strings that the code passes to something that writes a file."""
    for node in source.nodes:
        if isinstance(node, ast.Call):
            texts = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
            name = ast.unparse(node.func).rpartition(".")[2]
            if name == "open" and {"w", "wb", "a", "x"}.intersection(texts):
                yield from map(str, texts)
            elif _WRITES.search(name):
                inside = [node.func] if name.startswith("write_") else node.args
                parts = (part for each in inside for part in ast.walk(each))
                yield from (str(part.value) for part in parts if isinstance(part, ast.Constant))


def _package_errors(assignment: Assignment, source: Snippet, found: Import) -> Iterator[str]:
    """A message if an import needs a package that is not installed, or not promised to students."""
    name, template = found.package, assignment.template
    if not name or found.files or found.optional or name in PROVIDED or name == "solutions":
        return
    # The notebook may write a module, or put a folder of the handout on its path.
    if any(
        name in Path(file).with_suffix("").parts for file in [*template.files, *written_files(template.cells)]
    ):
        return
    if not find_spec(name):
        yield f"{source.where(found.line)}: {name} is neither installed nor a module in {assignment.name}/"
    elif name not in promised(assignment.rubric, template):
        yield (
            f"{source.where(found.line)}: it imports {name}, which students and the grader are not told to "
            f'install. Add "{name}" to `packages` in {RUBRIC}'
        )


def _broken_modules(assignment: Assignment, public: Sequence[Snippet]) -> Iterator[str]:
    """The handout's modules that do not compile, or that the notebook fails to import."""
    folder = assignment.folder
    for file in [folder / name for name in assignment.template.files if is_script(name)]:
        try:
            compile(file.read_bytes(), file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            yield f"{file} cannot be loaded: {describe_fault(error, folder)}"
            return
    with running_as(assignment.notebook, folder) as run:
        for source in [each for each in public if each.cell and re.match("(import|from) ", str(each.code))]:
            if any(each.files for each in read_imports(source.code, folder)):
                try:
                    run(source.code)
                except (Exception, SystemExit) as error:
                    helpers = [folder / name for name in assignment.template.files]
                    yield f"{source.where(1)}: this import fails: {describe_fault(error, *helpers)}"
