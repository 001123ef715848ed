"""The zip that Gradescope builds its image from: the engine, one assignment and its reference."""

from __future__ import annotations

import re
import shlex

from autograder.course.shipping import handout
from autograder.grading.assignment import Assignment
from autograder.grading.loading.packages import requirements
from autograder.grading.loading.packing import grading_files

# Of Gradescope's default 768 MB, what is left for a student's function beside the grader itself.
MEMORY_MB = {"numpy": 512, "torch": 384}

_ENGINE = *handout.AUTHORING, "grading/grader.py", "outputs/gradescope.py", "runner/sandbox/server.py"


def bundle_files(assignment: Assignment) -> dict[str, bytes]:
    """The zip's files. Its root is a course with the package in it, so nothing of ours is installed."""
    rubric, templates = assignment.rubric, handout.TEMPLATES / "gradescope"
    names = "setup.sh", "run_autograder", "grade.py", "requirements.txt"
    files = handout.read_files(templates, [templates / name for name in names])
    if rubric.arrays == "torch":
        files["requirements.txt"] += b"torch>=2.4\n"
    listed = re.findall(r"^[\w-]+", files["requirements.txt"].decode(), re.M)
    further = [name for name in requirements(rubric, assignment.template) if name not in listed]
    files["requirements.txt"] += "".join(f"{name}\n" for name in further).encode()
    files["run_autograder"] = files["run_autograder"].replace(
        b"@ASSIGNMENT@", shlex.quote(assignment.name).encode()
    )
    memory_mb = min(rubric.limits.memory_mb, MEMORY_MB[rubric.arrays])
    return {
        **files,
        "limits.toml": f"[limits]\nmemory_mb = {memory_mb}\n".encode(),
        **handout.package_files(*_ENGINE),
        **grading_files(assignment),
    }
