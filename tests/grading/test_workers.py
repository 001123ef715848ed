import os
import signal
from multiprocessing.connection import Connection

from support import notebook, write

from autograder.grading.pool import Options, grade_paths


def test_a_worker_that_dies_half_way_through_a_result_costs_only_that_submission(
    assignment, monkeypatch, tmp_path
):
    paths = [write(tmp_path / f"{name}.ipynb", notebook(solved=False)) for name in ("a", "doomed", "b")]
    send = Connection.send

    def half(pipe, message):
        if "doomed" in repr(message):
            os.write(pipe.fileno(), (1000).to_bytes(4) + b"half")
            os.kill(os.getpid(), signal.SIGKILL)
        send(pipe, message)

    monkeypatch.setattr(Connection, "send", half)
    results = grade_paths(assignment, paths, Options(jobs=2))
    assert [result.status for result in results] == ["graded", "grader-error", "graded"]
    assert "died twice" in results[1].error
