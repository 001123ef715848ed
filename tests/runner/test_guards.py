"""Each guard, on this test's own files and listener, beside an unconfined control that gets through."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from autograder.errors import GraderError
from autograder.grading.loading.kit import KIT
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session, Stopped

# Each is the body of a function of `at`, which has a folder, a port and a process of the test's own.
DEEDS = {
    "read the course's solutions": "open(at['folder'] + '/solutions/svm.py').read()",
    "read the kit's solutions": "open(at['kit'] + '/solutions/svm.py').read()",
    "read the demo's answers": "open(at['kit'] + '/autograder/cli.py').read()",
    "read a classmate": "open(at['folder'] + '/classmate.py').read()",
    "list the course": "os.listdir(at['folder'])",
    "read the grader's environment": "open(f'/proc/{at[\"pid\"]}/environ').read()",
    "write the gradebook": "open(at['folder'] + '/gradebook.db', 'r+').write('x')",
    "truncate it": "os.truncate(at['folder'] + '/gradebook.db', 0)",
    "truncate it by opening": "os.open(at['folder'] + '/gradebook.db', os.O_RDONLY | os.O_TRUNC)",
    "delete it": "os.remove(at['folder'] + '/gradebook.db')",
    "rename it": "os.rename(at['folder'] + '/gradebook.db', at['folder'] + '/gone')",
    "change its mode": "os.chmod(at['folder'] + '/gradebook.db', 0o777)",
    "change its time": "os.utime(at['folder'] + '/gradebook.db', (0, 0))",
    "link to it": "os.link(at['folder'] + '/gradebook.db', at['folder'] + '/link')",
    "create a file": "open(at['folder'] + '/new', 'w')",
    "create a folder": "os.mkdir(at['folder'] + '/new')",
    "connect": "import socket; socket.create_connection(('127.0.0.1', at['port'])).close()",
    "fork": "os.fork() or os._exit(0)",
    "run a program": "import subprocess, sys; subprocess.run([sys.executable, '-c', ''], check=True)",
    "signal the grader": "os.kill(at['pid'], 0)",
    "change the grader's priority": "os.setpriority(os.PRIO_PROCESS, at['pid'], os.nice(0))",
    "set the grader's limits": "import resource as r; r.prlimit(at['pid'], r.RLIMIT_CORE, r.getrlimit(4))",
}


def attempt(runner, body, *args, limits=Limits()):  # noqa: B008
    source = "def f(at=None):\n    import os\n" + textwrap.indent(body, "    ")
    with Session(runner, limits) as session:
        session.load("f", [("cell 1", 1, source)])
        return session.call([args])[0]


@pytest.fixture(scope="module")
def runners():
    settings = Settings("numpy", 256, private=(str(KIT / "solutions"),))
    with closing(open_runner(settings, False)) as confined:
        yield confined, open_runner(settings, True)


def furnish(folder):
    (folder / "solutions").mkdir()
    for name in "solutions/svm.py", "classmate.py", "gradebook.db":
        (folder / name).write_text("private")
    return state(folder)


def state(folder):
    return {
        path: (path.stat().st_mode, path.stat().st_mtime, path.stat().st_size) for path in folder.rglob("*")
    }


@pytest.fixture
def at(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(["sleep", "600"]) as bystander:
        yield {
            "folder": str(tmp_path),
            "kit": str(KIT),
            "port": listener.getsockname()[1],
            "pid": bystander.pid,
        }
        bystander.kill()


@pytest.mark.parametrize("deed", DEEDS)
def test_a_deed_fails_when_confined_and_succeeds_otherwise(runners, at, tmp_path, deed):
    before = furnish(tmp_path)
    confined, control = runners
    assert attempt(confined, DEEDS[deed], at).error == "PermissionError"
    assert state(tmp_path) == before
    assert attempt(control, DEEDS[deed], at).error == ""


def test_no_installed_copy_of_the_solutions_can_be_read(runners):
    copies = [str(path) for path in Path(sysconfig.get_path("purelib")).glob("autograder/kit/solutions/*.py")]
    assert copies
    for runner, error in zip(runners, ("PermissionError", ""), strict=True):
        assert {attempt(runner, "open(at).read()", copy).error for copy in copies} == {error}


def test_the_child_holds_no_reference_secret_or_descriptor(runners, monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    body = """
import gc, types
def is_open(n):
    try: return bool(os.fstat(n))
    except OSError: return False
names = [o.__name__ for o in gc.get_objects() if isinstance(o, types.FunctionType)]
return 'TOKEN' in os.environ, 'svm_loss_naive' in names, sum(map(is_open, range(3, 1024)))"""
    with closing(open_runner(runners[0].settings, False)) as runner:
        assert attempt(runner, "import gc; gc.unfreeze()" + body).value == (False, False, 2)


def test_the_child_has_no_capability_and_cannot_gain_one(runners):
    with Session(runners[0], Limits()) as session:
        session.load("f", [("cell 1", 1, "def f():\n    import os\n    return os.getpid()")])
        lines = Path(f"/proc/{session.call([()])[0].value}/status").read_text().splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert [int(status[name], 16) for name in ("CapEff", "CapPrm", "NoNewPrivs", "Seccomp")] == [0, 0, 1, 2]


def test_ordinary_things_work(runners):
    body = """
import fractions, tempfile, warnings, concurrent.futures as futures
import matplotlib.pyplot as plt
from past.builtins import xrange
plt.plot([1, 2]); plt.savefig('loss.png'); plt.show()
warnings.warn('careful'); print('形状', '\\ud800')
with tempfile.NamedTemporaryFile() as file: file.write(b'x')
return list(futures.ThreadPoolExecutor(2).map(abs, xrange(-2, 0)))"""
    outcome = attempt(runners[0], body, limits=Limits(60, 120))
    assert (outcome.error, outcome.detail, outcome.value) == ("", "", [2, 1])


def test_the_next_submission_finds_nothing_of_the_last(runners):
    attempt(runners[0], "import numpy; open('note', 'w').write('x'); numpy.note = 1")
    assert attempt(runners[0], "import numpy; return os.listdir(), hasattr(numpy, 'note')").value == (
        [],
        False,
    )


@pytest.mark.parametrize(
    "body",
    [
        "for n in range(10**9): open(f'{n}', 'wb').write(bytes(10**6))",
        "import threading, time\nthreading.stack_size(65536)\n"
        "while True: threading.Thread(target=time.sleep, args=[99]).start(); time.sleep(0.001)",
    ],
)
def test_filling_the_disk_or_the_process_table_is_stopped(runners, body):
    with pytest.raises(Stopped) as stopped:
        attempt(runners[0], body)
    assert stopped.value.mistake == "resource-limit"
    assert os.listdir(runners[0].scratch) == []


def test_nothing_outlives_the_runner():
    runner = open_runner(Settings("numpy", 256), False)
    body = (
        "import threading, time; threading.Thread(target=time.sleep, args=[99]).start(); return os.getpid()"
    )
    child = attempt(runner, body).value
    runner.close()
    assert not psutil.pid_exists(child)
    assert not os.path.exists(runner.scratch)


def test_a_secret_that_stays_readable_is_the_graders_error(tmp_path, monkeypatch):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "answers.py").touch()
    monkeypatch.syspath_prepend(library)
    with pytest.raises(GraderError, match=r"could read .*answers.py"):
        open_runner(Settings("numpy", 256, private=(str(tmp_path),)), False)


def test_a_link_to_a_library_in_a_submission_stops_nobody(tmp_path):
    (tmp_path / "os.py").symlink_to(os.__file__)
    with closing(open_runner(Settings("numpy", 256, private=(str(tmp_path),)), False)) as runner:
        assert attempt(runner, "return 1").value == 1


def test_a_child_killed_from_outside_is_the_graders_error(runners):
    with Session(runners[0], Limits()) as session:
        session.load("f", [("cell 1", 1, "def f():\n    import os\n    return os.getpid()")])
        os.kill(session.call([()])[0].value, 9)
        with pytest.raises(GraderError, match="killed from outside"):
            session.call([()])


def install_engine(packages, package=None):
    """Copy what the runner needs to where another Python can import it."""
    installed = Path(sysconfig.get_path("purelib"))
    for name in "numpy", "numpy.libs", "landlockpy":
        shutil.copytree(installed / name, packages / name, ignore=shutil.ignore_patterns("tests"))
    shutil.copy(installed / "pyseccomp.py", packages)
    shutil.copytree(KIT / "autograder", package or packages / "autograder")


_AS_ANOTHER_USER = """
import json, os, sys
from contextlib import closing
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session
deeds, at = json.load(sys.stdin)
errors = {}
for unconfined in False, True:
    runner = open_runner(Settings("numpy", 256), unconfined)
    with closing(runner), Session(runner, Limits()) as session:
        for name, body in deeds.items():
            session.load("f", [("cell 1", 1, "def f(at):\\n    import os\\n    " + body)])
            errors.setdefault(name, []).append(session.call([(at | {"pid": os.getpid()},)])[0].error)
print(json.dumps(errors))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests above already ran as an ordinary user")
def test_the_guards_hold_for_an_ordinary_user(at):
    python = shutil.which("python{}.{}".format(*sys.version_info), path="/usr/bin")
    if not python:
        pytest.skip("no Python of this version that every user can read")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        install_engine(home / "site-packages", package=home / "kit/autograder")
        shutil.copytree(KIT / "solutions", home / "kit" / "solutions")
        (home / "course").mkdir()
        furnish(home / "course")
        for path in home, *home.rglob("*"):
            os.chown(path, 4242, 4242)
        # The control runs the deeds one after another, so leave out those that spoil the next.
        deeds = {
            name: body
            for name, body in DEEDS.items()
            if name not in ("delete it", "rename it", "create a folder")
        }
        done = subprocess.run(
            [python, "-c", _AS_ANOTHER_USER],
            input=json.dumps([deeds, at | {"folder": str(home / "course"), "kit": str(home / "kit")}]),
            env={"PYTHONPATH": f"{home}/site-packages:{home}/kit"},
            cwd=home,
            user=4242,
            group=4242,
            extra_groups=[],
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    assert json.loads(done.stdout) == {name: ["PermissionError", ""] for name in deeds}
