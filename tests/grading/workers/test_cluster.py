"""Grading through a real Dask scheduler and worker processes, all on loopback."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from ordinary.homework import Homework, asserts, small
from support import BIN, CASES, UNTIMED, edit, notebook, run, submit, write

from autograder.grading.assignment import Assignment
from autograder.grading.loading.kit import KIT
from autograder.grading.pool import Options, grade_all
from autograder.grading.workers.job import CheckJob

if importlib.util.find_spec("distributed") is None and os.environ.get("CI") != "true":
    pytest.skip("Dask is not installed: add the `cluster` extra", allow_module_level=True)

from distributed import Client

from autograder.grading.workers.cluster import DEPTH, cluster

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="workers confine code only on Linux"),
]

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
IMPATIENT = {
    "DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT": "1s",
    "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s",
}
RIGHT = CASES / "right_vectorized.py"


def until(condition):
    deadline = time.monotonic() + 180  # ends a test that would otherwise hang
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.address = f"tcp://127.0.0.1:{(port := free_port())}"
        self.scheduler = self.start(BIN / "dask", "scheduler", "--port", port, *LOOPBACK)
        self.client = Client(self.address, set_as_default=False, timeout=180)

    def start(self, *command, **more):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **more,
            )
        self.processes.append(process)
        return process

    def worker(self, threads=1, wait=True, **more):
        before = set(self.client.nthreads())
        options = "--no-nanny", "--nthreads", threads, "--local-directory", self.folder
        process = self.start(BIN / "dask", "worker", self.address, *options, *LOOPBACK, **more)
        until(lambda: not wait or set(self.client.nthreads()) - before)
        return process

    def solutions(self):
        """The copies that workers hold."""
        return [Path(folder, "svm.py") for folder, _, names in os.walk(self.folder) if "svm.py" in names]

    def plugins(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.worker_plugins))

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def empty(tmp_path_factory):
    with closing(Dask(tmp_path_factory.mktemp("dask"))) as dask:
        yield dask


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two worker processes, one of them with several threads."""
    with closing(Dask(tmp_path_factory.mktemp("dask"))) as dask:
        dask.worker(), dask.worker(threads=3)
        yield dask


def a_class(folder, size):
    """Solved notebooks, each with one right or wrong loss function that is like no other's."""
    cases = [case.read_text() for case in sorted(CASES.glob("*.py")) if "slow" not in case.name]
    saved = [json.dumps(notebook({re.findall(r"def (svm_\w+)", case)[-1]: case})) for case in cases]
    texts = (saved[n % len(saved)].replace("reg):", f"reg, student={n}):") for n in range(size))
    return [write(folder / f"{n}.ipynb", text) for n, text in enumerate(texts)]


def graded(folder, *args, **more):
    run("autograder", "grade", *args, "--json", "results.json", cwd=folder, **more)
    return json.loads((folder / "results.json").read_text())["submissions"]


def test_results_equal_local_ones_under_a_changed_rubric(shared, tmp_path):
    rubric = write(
        tmp_path / "changed.toml",
        "accept_half_penalty = true\npoints.vectorized.loss = 50\nspeed.min_speedup = 0",
    )
    args = *a_class(tmp_path, 40), write(tmp_path / "broken.ipynb", "{"), "--rubric", rubric
    remote = graded(tmp_path, *args, "--scheduler", shared.address, status=1)
    assert remote == graded(tmp_path, *args, status=1)
    assert max(result["score"] or 0 for result in remote) == 68
    assert shared.solutions() == []


def executed(dask):
    return sum(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_nbgrader_takes_the_scheduler_from_its_configuration(shared, course, tmp_path):
    submit(course, "right", notebook())
    submit(course, "summed", notebook({"svm_loss_vectorized": (CASES / "gradient_summed.py").read_text()}))

    def autograde():
        run("nbgrader", "autograde", "assignment1", "--force", cwd=course)
        run("nbgrader", "export", cwd=course)
        files = sorted(course.glob("autograded/*/assignment1/result.json"))
        return [file.read_text() for file in files], (course / "grades.csv").read_text()

    local, before = autograde(), executed(shared)
    with (course / "nbgrader_config.py").open("a") as file:
        file.write(f"\nc.Autograder.scheduler = {shared.address!r}\n")
    assert autograde() == local
    assert len(local[0]) == 2
    assert executed(shared) >= before + 2


def test_an_ordinary_assignment_is_confined_on_the_workers(shared, tmp_path):
    cells = [*small(), asserts("data", 1, "assert open('data/n.txt').read() == '4'")]
    stock = Homework.make(tmp_path / "stock", {"p1": cells}, {"source/ps1/data/n.txt": "4"})
    homework = stock.copy(tmp_path / "course")
    homework.configure(f"c.Autograder.scheduler = {shared.address!r}")
    peek = f"def square(x):\n    open({str(homework.root / 'source/ps1/p1.ipynb')!r}); return x * x"
    homework.submit("ann", homework.work())
    homework.submit("bo", homework.work(square=peek))
    before = executed(shared)
    homework.autograde()
    assert executed(shared) >= before + 2
    assert homework.scores("ann") == {"double_test": 2, "square_test": 3, "why": None, "data": 1}
    assert homework.scores("bo") == homework.scores("ann") | {"square_test": 0}


def test_a_killed_worker_loses_nothing_and_a_late_one_takes_over(empty, assignment, tmp_path):
    paths = a_class(tmp_path, int(os.environ.get("CLUSTER_CLASS_SIZE", 120)))
    workers, remote = [empty.worker(), empty.worker()], {}
    for index, result, _ in grade_all(assignment, paths, Options(scheduler=empty.address)):
        remote[index] = result
        if len(remote) == len(paths) // 3:
            workers[0].kill()
        if len(remote) == 2 * len(paths) // 3:
            workers[1].kill()
            empty.worker(wait=False)
    assert {result.status for result in remote.values()} == {"graded"}
    assert remote == {index: result for index, result, _ in grade_all(assignment, paths, Options())}
    assert empty.solutions() == []


def test_the_window_follows_the_cluster(empty, assignment):
    empty.worker()
    with cluster(empty.address, CheckJob(assignment), False) as workers:
        assert workers.window() == DEPTH
        empty.worker(threads=2)
        assert until(lambda: workers.window() == 3 * DEPTH)


@pytest.mark.parametrize("unconfined", [False, True])
def test_workers_need_no_shared_disk_and_hide_the_solutions(shared, tmp_path, unconfined):
    for name in "assignment1", "solutions":
        shutil.copytree(KIT / name, tmp_path / "course" / name)
    with cluster(
        shared.address, CheckJob(Assignment.load(tmp_path / "course", "assignment1")), unconfined
    ) as workers:
        shutil.rmtree(tmp_path / "course")
        copies = shared.solutions()
        assert [copy.parents[1].stat().st_mode & 0o077 for copy in copies] == [0, 0]
        for copy in copies:
            source = RIGHT.read_text().replace("reg):\n", f"reg):\n    open({str(copy)!r}).close()\n")
            result, _ = workers.submit(write(tmp_path / "reader.py", source)).result()
            assert ("forbidden" in result.mistakes, result.score > 0) == (not unconfined, unconfined)


def test_the_solutions_leave_the_cluster_when_the_command_is_killed(shared, tmp_path):
    before = shared.plugins()
    command = shared.start(BIN / "autograder", "grade", *[RIGHT] * 1000, "--scheduler", shared.address)
    until(lambda: len(shared.solutions()) == 2)
    command.kill()
    assert until(lambda: not shared.solutions() and shared.plugins() == before)


@pytest.mark.parametrize(("lost", "cause"), [("worker", "has no workers"), ("scheduler", "was lost")])
def test_losing_the_cluster_keeps_what_is_finished(empty, assignment, lost, cause):
    import dask

    victim = {"worker": empty.worker(), "scheduler": empty.scheduler}[lost]
    results = []
    with dask.config.set(
        {"distributed.scheduler.no-workers-timeout": 1, "distributed.comm.timeouts.connect": 5}
    ):
        for _, result, _ in grade_all(assignment, [RIGHT] * 30, Options(scheduler=empty.address)):
            results.append(result)
            victim.kill()
    assert (len(results), results[0].status, results[-1].status) == (30, "graded", "grader-error")
    assert cause in results[-1].error


def refusal(folder, address, status=3, **env):
    args = "grade", RIGHT, "--scheduler", address
    said = run("autograder", *args, cwd=folder, status=status, env=IMPATIENT | env).stderr
    assert "Traceback" not in said
    return said


def test_no_workers(empty, tmp_path):
    said = refusal(tmp_path, empty.address)
    assert "Waiting up to 1 s for a worker" in said
    assert "has no workers" in said


def test_no_scheduler(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "cannot reach a Dask scheduler" in refusal(tmp_path, f"127.0.0.1:{closed.getsockname()[1]}")
    for address in "pigeon://127.0.0.1:8786", "127.0.0.1:port", "127.0.0.1":
        assert "looks like tls://HOST:PORT" in refusal(tmp_path, address, status=2)


def test_no_dask(tmp_path):
    write(tmp_path / "without" / "distributed.py", "raise ImportError")
    assert "`cluster` extra" in refusal(tmp_path, "unused", status=2, PYTHONPATH=str(tmp_path / "without"))


def test_another_version_is_refused_early_or_late(empty, assignment, tmp_path):
    other = shutil.copytree(KIT / "autograder", tmp_path / "other" / "autograder")
    write(other / "cifar10" / "added.py", "CHANGED = True")
    env = os.environ | {"PYTHONPATH": str(other.parent)}
    first = empty.worker()
    with cluster(empty.address, CheckJob(assignment), False) as workers:
        first.kill()
        empty.worker(env=env)
        assert "could not set the assignment up" in str(workers.submit(RIGHT).exception())
    assert "this worker has version" in (empty.folder / "log").read_text()
    assert re.search(
        r"tcp://127.0.0.1:\d+ has version \w+ of the autograder", refusal(tmp_path, empty.address)
    )


@contextmanager
def shell(script, folder, env):
    with subprocess.Popen(
        ["bash", "-ec", script], cwd=folder, env=os.environ | env, start_new_session=True
    ) as bash:
        try:
            yield bash
        finally:
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)


def test_the_documented_tls_commands(tmp_path):
    page = (KIT / "docs" / "cluster.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S))
    script += f"autograder grade '{RIGHT}' --scheduler tls://$HOST:$PORT --json results.json "
    script += shlex.join(map(str, UNTIMED))
    env = {"HOST": "127.0.0.1", "NODE": "127.0.0.1", "PORT": str(free_port()), "TMPDIR": str(tmp_path)}
    with shell(script, tmp_path, env) as bash:
        assert bash.wait(300) == 0
        place = f"127.0.0.1:{env['PORT']}"
        assert "cannot reach" in refusal(tmp_path, f"tcp://{place}")
        assert "needs a TLS key" in refusal(tmp_path, f"tls://{place}", 2)
        assert "require TLS" in refusal(tmp_path, place, 2, DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION="True")
        files = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": "missing.pem" for key in ("CA_FILE", "CLIENT__CERT")}
        assert "cannot be loaded" in refusal(tmp_path, f"tls://{place}", 2, **files)
    assert json.loads((tmp_path / "results.json").read_text())["submissions"][0]["score"] == 8


def test_workers_get_helper_modules_and_the_datasets_that_are_read(shared, term):
    root = term.root
    write(root / "datasets/number.txt", "4")
    write(root / "assignment1/utils.py", "import numpy\nONE = int(numpy.ones(1)[0])")
    write(root / "solutions/secrets_of_mine.py", "TWO = 2")
    # Another assignment's solution does not hide the library whose name it has.
    for name in "arrays/rubric.toml", "arrays/numpy.ipynb", "solutions/numpy.py":
        write(root / name, "")
    checks = """
import {module}
from autograder.authoring import Task, check

@check({id!r})
def value(trial):
    number = trial.load(lambda data: int(data.dataset("number.txt").read_text()))
    yield "double", trial.code.double(number + {module}.{name})

TASKS = [Task("double", [value])]
"""
    write(root / "assignment1/checks/__init__.py", checks.format(id="double", module="utils", name="ONE"))
    write(root / "solutions/work_checks.py", checks.format(id="hidden", module="secrets_of_mine", name="TWO"))
    edit(root / "assignment1/rubric.toml", "double = 8", "double = 8\nhidden = 1")
    with cluster(shared.address, CheckJob(Assignment.load(root, "assignment1")), False) as workers:
        assert [file.name for file in shared.folder.glob("**/datasets/*")] == ["number.txt"] * 2
        result, _ = workers.submit(write(root / "work.py", "def double(x):\n    return x + x")).result()
    assert (result.error, result.score) == ("", 9)
