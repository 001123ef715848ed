"""The packages that students may count on importing."""

from __future__ import annotations

from importlib.metadata import packages_distributions
from importlib.util import find_spec

from autograder.errors import GraderError
from autograder.grading.rubric import Rubric
from autograder.intake.template import Template
from autograder.runner.child.imports import PROVIDED

# For a rubric without `packages`. The kit itself depends on these, so every grader has them.
DEFAULT = ("numpy", "matplotlib", "tqdm", "past", "future")


def promised(rubric: Rubric, template: Template) -> list[str]:
    """The import names of the rubric's packages, and of those that the handout itself uses."""
    listed = DEFAULT if rubric.packages is None else rubric.packages
    used = [library.partition(".")[0] for library in template.libraries]
    return sorted({*listed, *used, "numpy", "IPython", rubric.arrays} - PROVIDED)


def enforced(rubric: Rubric, template: Template) -> tuple[str, ...] | None:
    """The only packages that the grade allows, or None for any: without `packages` there is no rule."""
    return None if rubric.packages is None else tuple(promised(rubric, template))


def require_installed(rubric: Rubric) -> None:
    """Raise GraderError if this machine lacks a package that the rubric lists."""
    if lacking := [name for name in rubric.packages or () if not find_spec(name)]:
        raise GraderError(
            f"`packages` in rubric.toml promises students {', '.join(lacking)}, which cannot be imported "
            "here. Install what is missing, or correct the list: it takes names as they are imported, "
            'such as "sklearn" for scikit-learn'
        )


def requirements(rubric: Rubric, template: Template) -> list[str]:
    """The names by which pip installs the promised packages."""
    require_installed(rubric)
    installed = packages_distributions()
    return sorted({name.lower() for each in promised(rubric, template) for name in installed.get(each, ())})
