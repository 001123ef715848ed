import os
import signal
from multiprocessing.connection import Connection

import pytest
from support import notebook, write

from autograder.errors import GraderError
from autograder.grading.pool import Options, grade_paths
from autograder.grading.workers.local import parallel_map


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


def test_many_items_are_mapped_in_order_by_other_processes():
    results = list(parallel_map(lambda number: (number * 2, os.getpid()), range(200), jobs=2))
    assert [value for value, _ in results] == list(range(0, 400, 2))
    assert os.getpid() not in {pid for _, pid in results}


def test_an_items_error_and_a_workers_death_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda number: 1 / (number - 90), range(200), jobs=2))
    with pytest.raises(GraderError, match="a worker was killed"):
        list(parallel_map(lambda number: number == 90 and os._exit(1), range(200), jobs=2))
