"""Chooses the files that lie beside a student's code while it runs: those that the code names."""

from __future__ import annotations

import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from pathlib import PurePosixPath

from autograder.errors import Unreadable
from autograder.intake.archive import split_path
from autograder.intake.code import MAX_CHARACTERS, find_statements
from autograder.intake.files import Upload, is_notebook, is_passed_over, is_script
from autograder.intake.notebook import read_notebook
from autograder.intake.syntax import parse_tree, without_comments
from autograder.intake.template import Template

MAX_MODULES = 200
MAX_SPELLINGS = 2

_WORD = re.compile(r"\w+")
# As in "*.npy" or f"weights{n}.npy".
_ANY_NAME = re.compile(r"""[*}'"](\.\w+)['"]""")
_QUOTED = re.compile(r"""['"]([^'"\n]{1,300})(?=['"])""")


@dataclass(frozen=True)
class Workspace:
    """Files by their paths in the scratch folder, where the code runs as if it were in the file `main`.

    `own` are the student's, `written` those of them that the code itself writes, and `ours` the
    handout's. `libraries` are worth importing before the code runs. `spellings` has data files again,
    under names by which the code finds them on Windows or macOS. A notebook that the code runs with
    `%run` is there as a JSON list of its statements. `owners` names the class of each graded method.
    """

    main: str
    own: dict[str, bytes]
    written: frozenset[str]
    ours: dict[str, bytes]
    libraries: tuple[str, ...]
    spellings: dict[str, bytes]
    owners: Mapping[str, str]


def build_workspace(
    code: str, *, name: str, upload: Upload, written: Mapping[str, str], template: Template
) -> Workspace:
    """Choose the files for `code`, which comes from the file `name` of `upload` and writes `written`."""
    folder = name.rpartition("/")[0]
    prefix = f"{folder}/" if folder else ""
    ours = {prefix + file: data for file, data in template.files.items()}
    made = {prefix + file: text.encode() for file, text in _safely_named(written).items()}
    theirs = {file: data for file, data in upload.files.items() if file != name or is_script(file)}
    theirs |= upload.data | made
    packages = tuple(file.removesuffix(".py") + "/" for file in ours)  # these would hide our modules
    available = {file: data for file, data in theirs.items() if not file.startswith(packages)} | ours

    named, words = _named_files(available, _words(code) | set(folder.split("/")), main=name, ours=ours)
    modules = [data.decode(errors="replace") for file, data in named.items() if is_script(file)]
    unnamed = {file: data for file, data in available.items() if file not in named}
    spellings = _other_spellings([code, *modules], prefix, unnamed | named)
    named |= {file: unnamed[file] for file in spellings.values() if file in unnamed}
    # A check may pass the name of any of the handout's data files.
    named |= {
        file: data for file, data in ours.items() if not is_script(file) and not is_runnable_notebook(file)
    }

    libraries = [library for library in template.libraries if library.partition(".")[0] in words]
    if words & {"get_ipython", "display", "IPython"}:
        libraries.append("IPython")
    return Workspace(
        main=name,
        own={file: data for file, data in sorted(named.items()) if file not in ours},
        written=frozenset(made),
        ours={file: data for file, data in named.items() if file in ours},
        libraries=tuple(libraries),
        spellings={spelling: named[file] for spelling, file in spellings.items()},
        owners=template.owners,
    )


def _named_files(
    files: Mapping[str, bytes], words: set[str], *, main: str, ours: Collection[str]
) -> tuple[dict[str, bytes], set[str]]:
    """The files that these words name, those that they name in turn, and the words of all that code."""
    named: dict[str, bytes] = {}
    words = set(words)
    while more := [file for file in files if file not in named and _is_named(file, words, main=main)]:
        for file in more:
            if is_runnable_notebook(file):
                statements = _notebook_statements(file, files[file])
                named[file] = json.dumps(statements).encode()
                words |= _words("\n".join(statements))
            elif is_script(file):
                named[file] = files[file] if file in ours else _bare_module(file, files[file])
                words |= _module_words(named[file])
            else:
                named[file] = files[file]
        if sum(is_script(file) or is_runnable_notebook(file) for file in named) > MAX_MODULES:
            raise Unreadable(f"its code names more than the limit of {MAX_MODULES} modules")
    return named, words


def is_runnable_notebook(name: str) -> bool:
    """Whether `%run` takes a file of this name as a notebook."""
    return name.endswith(".ipynb")


def _notebook_statements(name: str, data: bytes) -> list[str]:
    """A notebook's code as plain Python. Its comments, text and outputs must not reach the code."""
    cells = [cell for cell in read_notebook(name, data) if cell.kind == "code"]
    return [item.statement.source for item in find_statements(cells, {})]


def _other_spellings(sources: list[str], prefix: str, files: Collection[str]) -> dict[str, str]:
    """The data file that each quoted path means, where it has backslashes or letters in another case."""
    by_path = {file.casefold(): file for file in files if not is_script(file) and not is_notebook(file)}
    found: dict[str, str] = {}
    counts: Counter[str] = Counter()
    if not by_path:
        return found
    for quoted in _QUOTED.findall("\n".join(sources)):
        spelling = prefix + quoted.replace("\\\\", "\\").removeprefix("./")
        path = prefix + re.sub(r"\\+", "/", quoted).removeprefix("./")
        file = by_path.get(path.casefold())
        if file and spelling not in files and spelling not in found and counts[file] < MAX_SPELLINGS:
            found[spelling] = file
            counts[file] += 1
    return found


def _is_named(file: str, words: set[str], main: str) -> bool:
    """Whether code with these words, in the file `main`, may import, run or open a file."""
    path = PurePosixPath(file)
    folder = path.parent.name
    if path.name == "__init__.py":
        return folder in words
    if is_script(file):
        return path.stem in words or words.issuperset(_WORD.findall(path.name))
    if is_notebook(file):
        return is_runnable_notebook(file) and words.issuperset(
            ["get_ipython", "run", *_WORD.findall(path.name)]
        )
    # Data may also be found by a pattern, or by listing a folder other than the notebook's own.
    listed = folder in words and not PurePosixPath(main).is_relative_to(path.parent)
    return listed or path.suffix in words or words.issuperset(_WORD.findall(path.name))


def _words(code: str) -> set[str]:
    """The words of some code, and the suffixes of its file patterns."""
    return {*_WORD.findall(code), *_ANY_NAME.findall(code)}


@lru_cache(maxsize=8)  # the handout's are the same for everyone
def _module_words(data: bytes) -> frozenset[str]:
    return frozenset(_words(without_comments(data.decode(errors="replace"))))


def _bare_module(name: str, data: bytes) -> bytes:
    """A module without its comments, which must not reach the code since they do not change its problems."""
    if len(data) > MAX_CHARACTERS:
        raise Unreadable(f"{name} has more than the limit of {MAX_CHARACTERS:,} characters of code")
    # One that does not parse stays as it is, so that importing it fails as it did for the student.
    with (
        suppress(SyntaxError, ValueError, LookupError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        bare = without_comments(decode_source(data))
        parse_tree(bare)
        return bare.encode()
    return data


def _safely_named(files: Mapping[str, str]) -> dict[str, str]:
    """These files, without those that lie outside the folder or would not be read from a submission."""
    safe = {}
    for name, text in files.items():
        with suppress(Unreadable):
            parts = split_path(name)
            if not is_passed_over(parts):
                safe["/".join(parts)] = text
    return safe
