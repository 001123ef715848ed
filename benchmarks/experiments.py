"""What fifty slow or endless cells add to the time of one right notebook.

python benchmarks/experiments.py [BUSY_PROCESSES]
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing

from autograder.course.shipping.notebooks import solved_notebook
from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.grading.loading.kit import KIT
from autograder.intake.files import Upload

KINDS = {
    "endless loops": "while True: pass",
    "endless loops inside C": "total = sum(range(10**12))",
    "long sleeps": "import time\ntime.sleep(1000)",
    "slow, but finishing": "total = sum(n * n for n in range(5_000_000))",
    "endless sweeps over a constant that a function reads": "for AXIS in range(10**12): pass",
    "endless loops that read that constant": "while True: total = AXIS + 1",
}
PREDICT = "AXIS = int('1')\ndef predict(W, X):\n    return (X @ W).argmax(AXIS)"
ALLOWED_SECONDS = 10


def timed(grader: Grader, assignment: Assignment, experiments: Sequence[str]) -> tuple[float, float | None]:
    notebook = solved_notebook(assignment)
    for cell in notebook["cells"]:
        if cell["id"] == "predict_code":
            cell["source"] = PREDICT
    notebook["cells"][2:2] = [
        {"cell_type": "code", "source": source} for source in ["AXIS = 0", *experiments]
    ]
    start = time.perf_counter()
    result, _ = grader.grade(Upload("", {"svm.ipynb": json.dumps(notebook).encode()}))
    return time.perf_counter() - start, result.score


def main(busy: str = "0") -> int:
    assignment = Assignment.load(KIT, "assignment1")
    command = [sys.executable, "-c", "while True: pass"]
    hogs = [subprocess.Popen(command, start_new_session=True) for _ in range(int(busy))]
    notebooks = {kind: [source] * 50 for kind, source in KINDS.items()} | {
        "all of them": ([*KINDS.values()] * 9)[:50]
    }
    failed = False
    try:
        with closing(Grader(assignment)) as grader:
            clean = min(timed(grader, assignment, [])[0] for _ in range(3))
            for kind, experiments in notebooks.items():
                seconds, score = timed(grader, assignment, experiments)
                print(f"| {kind} | {seconds - clean:.1f} s more | {score} points |", flush=True)
                failed |= score != assignment.max_score or seconds - clean > ALLOWED_SECONDS
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
