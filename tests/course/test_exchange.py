"""nbgrader's own exchange, from release to fetched feedback."""

import json

from support import cell, configure, edit, nbgrader, notebook, scores, snapshot, write

WRONG = {"predict": "def predict(W, X):\n    return (X @ W).argmin(1)"}


def test_a_round_trip_through_the_exchange(course, tmp_path):
    exchange, home = tmp_path / "exchange", tmp_path / "home"
    settings = f"""
c.Exchange.root = {str(exchange)!r}
c.Exchange.cache = {str(tmp_path / "cache")!r}
c.CourseDirectory.course_id = "course"
"""
    configure(course, settings)
    write(home / "nbgrader_config.py", settings)
    nbgrader("release_assignment", "assignment1", cwd=course)
    nbgrader("fetch_assignment", "assignment1", cwd=home)
    data = exchange / "course/datasets"
    assert (home / "assignment1/datasets.txt").read_text().strip() == str(data)
    assert {file.name: file.stat().st_mode & 0o004 for file in data.iterdir()} == {
        "README.md": 4,
        "cifar10_sample.npz": 4,
    }

    # The lesson's experiments are tested elsewhere; its images and its checks are what matter here.
    fetched = json.loads((home / "assignment1/svm.ipynb").read_text())
    fetched["cells"] = [
        c for c in fetched["cells"] if c["id"] in ("imports", "load") or "nbgrader" in c["metadata"]
    ]
    work = notebook(WRONG)
    for each in fetched["cells"]:
        each["source"] = cell(work, each["id"])["source"]
    file = write(home / "assignment1/svm.ipynb", fetched)
    printed = nbgrader("validate", file, cwd=home)
    assert "VALIDATION FAILED ON 1 CELL" in printed and "check(predict)" in printed
    edit(file, "argmin", "argmax")
    assert "Success" in nbgrader("validate", file, cwd=home)

    nbgrader("submit", "assignment1", cwd=home)
    for command in "collect", "autograde", "generate_feedback", "release_feedback":
        nbgrader(command, "assignment1", cwd=course)
    nbgrader("fetch_feedback", "assignment1", cwd=home)
    assert list(scores(course).values()) == [20]
    assert sum(map(len, snapshot(course / "submitted").values())) < 3e6
    (page,) = home.glob("assignment1/feedback/*/svm.html")
    assert "Score: 20.0 / 26.0" in page.read_text()
