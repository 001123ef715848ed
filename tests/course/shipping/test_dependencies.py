"""Every package that the project imports is declared, and none comes only by way of another."""

import ast
import importlib.metadata
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.grading.loading.kit import KIT

PROJECT = tomllib.loads((KIT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
OURS = {"autograder", "benchmarks", *(path.stem for path in (KIT / "tests").iterdir())}
PROVIDERS = importlib.metadata.packages_distributions()


def undeclared(sources, requirements):
    """For each imported module that none of the requirements provides, a file that imports it."""
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    missing = {}
    for file, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [node.module]
            for module in {name.partition(".")[0] for name in names} - OURS - sys.stdlib_module_names:
                if declared.isdisjoint(map(canonicalize_name, PROVIDERS.get(module, [module]))):
                    missing[module] = str(file)
    return missing


@pytest.mark.parametrize(
    ("folders", "extras"),
    [
        (["autograder", "assignment1", "extras", "solutions"], ["cluster", "torch"]),
        (["benchmarks", "tests"], list(EXTRAS)),
    ],
    ids=["product", "tests"],
)
def test_what_is_imported_is_declared(folders, extras):
    files = [file for folder in folders for file in (KIT / folder).rglob("*.py")]
    sources = {file: file.read_bytes() for file in files if KIT / "tests/cases" not in file.parents}
    requirements = [*PROJECT["dependencies"], *(line for extra in extras for line in EXTRAS[extra])]
    assert undeclared(sources, requirements) == {}


def test_what_the_gradescope_zip_imports_is_in_its_requirements(bundle_zip):
    with zipfile.ZipFile(bundle_zip) as archive:
        sources = {name: archive.read(name) for name in archive.namelist() if name.endswith(".py")}
        requirements = archive.read("requirements.txt").decode().splitlines()
    assert undeclared(sources, [*requirements, *EXTRAS["torch"]]) == {}


def test_an_undeclared_import_is_found():
    source = "import os, numpy\ndef f():\n    from yaml.loader import Loader"
    assert undeclared({"f.py": source}, ["numpy>=1"]) == {"yaml": "f.py"}


def test_a_dependency_below_version_1_is_pinned_exactly():
    """Any release of such a package may change its interface."""
    requirements = [Requirement(line) for line in PROJECT["dependencies"]]
    early = [each for each in requirements if importlib.metadata.version(each.name).startswith("0.")]
    assert early
    assert [str(each) for each in early if [part.operator for part in each.specifier] != ["=="]] == []
