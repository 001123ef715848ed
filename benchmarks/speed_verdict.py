"""Grade the right and the slow cases many times while memory-heavy processes overload every core.

python benchmarks/speed_verdict.py [GRADINGS]
"""

from __future__ import annotations

import csv
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT
from autograder.grading.pool import Options, grade_paths

CASES = KIT / "tests" / "cases"
HOG = "import numpy as np\na = np.ones(40_000_000)\nwhile True: a = a[::-1] + 1"
RUNS = 10  # each run times the reference anew


def main(gradings: str = "1000") -> int:
    with (CASES / "expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["fails"] in ("", "speed")]
    assignment = Assignment.load(KIT, "assignment1")
    wrong: Counter[str] = Counter()
    # Linux shares a processor between sessions first, so each needs its own to take a full share.
    command = [sys.executable, "-c", HOG]
    hogs = [subprocess.Popen(command, start_new_session=True) for _ in range(2 * (os.cpu_count() or 1))]
    try:
        with tempfile.TemporaryDirectory() as folder:
            cases = [rows[number % len(rows)] for number in range(int(gradings))]
            paths = [Path(folder, f"{number}.py") for number in range(len(cases))]
            for path, case in zip(paths, cases, strict=True):
                source = (CASES / case["file"]).read_text("utf-8")
                path.write_text(source.replace("reg):\n", f"reg):\n    _draw = {path.stem}\n"), "utf-8")
            for run in range(RUNS):
                results = grade_paths(assignment, paths[run::RUNS], Options())
                for case, result in zip(cases[run::RUNS], results, strict=True):
                    failed = [
                        check.id.partition(".")[2] for check in result.checks if check.status == "failed"
                    ]
                    if result.status != "graded" or (",".join(failed), ",".join(result.mistakes)) != (
                        case["fails"],
                        case["mistakes"],
                    ):
                        wrong[f"{case['file']}: {result.error or result.mistakes}"] += 1
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    print(
        f"{len(cases)} gradings of {len(rows)} files beside {len(hogs)} hogs: {wrong.total()} wrong verdicts"
    )
    for case_name, count in wrong.items():
        print(f"  {count} x {case_name}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
