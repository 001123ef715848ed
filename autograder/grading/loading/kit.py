"""Finds the built-in assignments. The kit is laid out as a course, and so is its extras/."""

from pathlib import Path

RUBRIC = "rubric.toml"

_PACKAGE = Path(__file__).resolve().parents[2]
# Inside the installed package, or around it in a checkout.
KIT = _PACKAGE / "kit" if (_PACKAGE / "kit").is_dir() else _PACKAGE.parent


def builtin_assignments(kit: Path = KIT) -> dict[str, Path]:
    """The folder of each built-in assignment, by name. Its solution is in the solutions/ beside it."""
    rubrics = [*sorted(kit.glob(f"*/{RUBRIC}")), *sorted(kit.glob(f"extras/*/{RUBRIC}"))]
    return {file.parent.name: file.parent for file in rubrics if not file.parent.name.startswith(".")}


def solution_folders(root: Path) -> list[Path]:
    """The folders of a course and of the kit that hold solutions."""
    return [course / "solutions" for course in dict.fromkeys([root, KIT, KIT / "extras"])]
