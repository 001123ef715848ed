"""Each of the grader's own steps ends, as the grader's error, when the process that it waits for hangs."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from support import notebook, write

from autograder.errors import GraderError
from autograder.grading.pool import Options, grade_paths
from autograder.runner import deadline
from autograder.runner.processes import Settings, Usage
from autograder.runner.sandbox import confined, verify
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session

SETTINGS = Settings("numpy", 256)
SLEEP, SPIN = "import time; time.sleep(600)", "while True: pass"
FUNCTION = [("cell 1", 1, "def f():\n    import time\n    time.sleep(600)")]


@pytest.fixture
def impatient(monkeypatch):
    """Call it to shorten the limit."""
    return lambda seconds=0.2: monkeypatch.setattr(deadline, "STEP_SECONDS", seconds)


@pytest.mark.parametrize("hang", [SLEEP, SPIN])
@pytest.mark.parametrize("unconfined", [False, True])
def test_an_interpreter_that_never_starts(impatient, launching, unconfined, hang):
    started = launching(hang)
    impatient()
    with pytest.raises(GraderError, match=r"^starting .* took more than 0.2 s.*autograder doctor"):
        open_runner(SETTINGS, unconfined).start()
    assert [process.returncode for process in started] == [-signal.SIGKILL]


def test_a_machine_that_cannot_start_is_not_tried_for_every_student(
    assignment, impatient, launching, tmp_path
):
    started = launching(SLEEP)
    impatient()
    results = grade_paths(assignment, [write(tmp_path / "svm.ipynb", notebook())] * 5, Options(jobs=1))
    assert all(result.status == "grader-error" and "took more than" in result.error for result in results)
    assert len(started) == 2


def test_a_server_that_dies_as_it_starts(launching):
    launching("raise SystemExit(7)")
    with pytest.raises(GraderError, match="ended with code 7"):
        open_runner(SETTINGS, False)


def test_a_child_that_never_greets(impatient, launching):
    launching("import os, time; os.setsid = lambda: time.sleep(600)")
    with closing(confined.ConfinedRunner(SETTINGS, "landlock")) as runner:
        impatient()
        with pytest.raises(GraderError, match="starting a process for the student's code took"):
            runner.start()


@pytest.mark.parametrize("step", ["making", "reading", "ending"])
def test_a_server_that_stops_answering(impatient, step):
    with closing(open_runner(SETTINGS, False)) as runner:
        child = runner.start()
        os.kill(runner._server.pid, signal.SIGSTOP)
        impatient()
        with pytest.raises(GraderError, match=f"^{step} .* took more than"):
            {"making": runner.start, "reading": child.clock, "ending": child.end}[step]()
    assert not os.path.exists(runner.scratch)


def test_a_server_that_does_not_close(impatient):
    runner = open_runner(SETTINGS, False)
    os.kill(runner._server.pid, signal.SIGSTOP)
    impatient()
    runner.close()
    assert not psutil.pid_exists(runner._server.pid)
    assert not os.path.exists(runner.scratch)


def test_a_proof_that_hangs(impatient, monkeypatch):
    monkeypatch.setattr(verify, "_PROBE", SLEEP)
    with closing(confined.ConfinedRunner(SETTINGS, "landlock")) as runner:
        impatient()
        with pytest.raises(GraderError, match="the test of the confinement took more than"):
            verify._verify(runner)


def test_a_function_stuck_on_a_disk_is_not_the_students_fault(impatient, monkeypatch):
    with closing(open_runner(SETTINGS, False)) as runner, Session(runner, Limits()) as session:
        session.load("f", FUNCTION)
        monkeypatch.setattr(
            confined._ConfinedProcess, "usage", lambda _: Usage(1.0, alive=True, runnable=True)
        )
        impatient()
        with pytest.raises(GraderError, match="wait for a disk"):
            session.call([()])


def test_waiting_for_a_busy_processor_is_not_counted():
    meter = deadline.Meter()
    for tick in range(round(1000 / deadline.TICK_SECONDS)):  # a millisecond's turn in each second
        meter.add(tick // 20 / 1000, runnable=True)
        assert meter.frozen < 1.1
    assert (meter.working, meter.asleep) == (pytest.approx(1, abs=0.01), 0)


def test_a_running_process_is_seen_to_be_runnable():
    with subprocess.Popen(
        [sys.executable, "-c", f"print(flush=True)\n{SPIN}"], stdout=subprocess.PIPE
    ) as busy:
        busy.stdout.readline()
        seconds, runnable = deadline.reading(busy.pid)
        busy.kill()
    assert seconds > 0 and runnable
