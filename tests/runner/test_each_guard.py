"""One test for each guard that another would otherwise hide. Each stays harmless if its guard is gone."""

import errno
import os
import re
import subprocess
import sys
import textwrap
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from runner.test_guards import attempt

from autograder.errors import GraderError
from autograder.runner.processes import Settings, write_files
from autograder.runner.sandbox import confined, syscalls
from autograder.runner.sandbox.rules import LANDLOCK, USER, choose_method
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session, Stopped

SETTINGS = Settings("numpy", 256)
MEGABYTE = 1 << 20

needs_landlock = pytest.mark.skipif(choose_method() != LANDLOCK, reason="needs Landlock")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change to another user")
METHODS = [pytest.param(LANDLOCK, marks=needs_landlock), pytest.param(USER, marks=needs_root)]


@pytest.fixture(scope="module", params=METHODS)
def runner(request):
    with closing(confined.ConfinedRunner(SETTINGS, request.param)) as runner:
        yield runner


@pytest.fixture(scope="module")
def usual():
    """Confined in whichever way this machine has."""
    with closing(open_runner(SETTINGS, False)) as runner:
        yield runner


@contextmanager
def live_child(runner):
    """A child that waits for its next call, to be looked at from outside."""
    with Session(runner, Limits()) as session:
        session.load("f", [("cell 1", 1, "def f():\n    import os\n    return os.getpid()")])
        yield psutil.Process(session.call([()])[0].value)


def ends(process):
    """Whether it ends by itself. If not, it is ended here."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(1000):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.02)
        process.kill()
        return False
    return True


# The process


def assert_limited(child):
    rows = [
        re.split(r" {2,}", line) for line in Path(f"/proc/{child.pid}/limits").read_text().splitlines()[1:]
    ]
    limits = {name: int(hard) for name, soft, hard, *_ in rows if soft == hard != "unlimited"}
    assert 200 * MEGABYTE < limits["Max address space"] - child.memory_info().vms <= 260 * MEGABYTE
    assert limits["Max file size"] == 16 * MEGABYTE
    assert (limits["Max open files"], limits["Max core file size"]) == (32, 0)
    assert Path(f"/proc/{child.pid}/oom_score_adj").read_text() == "1000\n"


def test_a_confined_child_has_each_resource_limit(runner):
    with live_child(runner) as child:
        assert_limited(child)


def test_an_unconfined_child_has_them_too():
    with live_child(open_runner(SETTINGS, True)) as child:
        assert_limited(child)


def test_the_server_and_its_child_each_lead_a_session(runner):
    with live_child(runner) as child:
        assert (os.getsid(child.pid), os.getsid(child.ppid())) == (child.pid, child.ppid())


def test_the_standard_streams_lead_nowhere_and_nothing_else_is_inherited(launching):
    launching("import os; os.open('/dev/urandom', os.O_RDONLY)")
    with closing(open_runner(SETTINGS, False)) as runner:
        body = """
kinds = []
for number in range(64):
    try: kinds.append((os.fstat(number).st_mode >> 12, os.fstat(number).st_rdev))
    except OSError: pass
return kinds"""
        null, pipe = (2, os.stat(os.devnull).st_rdev), (1, 0)
        assert attempt(runner, body).value == [null, null, null, pipe, pipe]


SLEEPER = "def f():\n    import time\n    time.sleep(600)"
GRADER = f"""
from autograder.runner import wire
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session
session = Session(open_runner(Settings("numpy", 256), True), Limits())
session.load("f", [("cell 1", 1, {SLEEPER!r})])
wire.write(session._process.requests, ("call", [()], ""))
print("sleeping", flush=True)
input()
"""


@pytest.mark.parametrize("method", METHODS)
def test_a_confined_child_dies_with_its_server(method):
    with closing(confined.ConfinedRunner(SETTINGS, method)) as runner:
        with suppress(GraderError), live_child(runner) as child:  # closing finds the server gone
            child.parent().kill()
            ended = ends(child)
        assert ended


def test_a_child_dies_with_its_server_even_before_it_is_confined(launching):
    launching("from autograder.runner.sandbox.rules import Sandbox; Sandbox.enter = lambda *_, **__: None")
    with closing(confined.ConfinedRunner(SETTINGS, choose_method())) as runner:
        with suppress(GraderError), live_child(runner) as child:
            child.parent().kill()
            ended = ends(child)
        assert ended


def test_no_child_is_told_the_names_of_classmates():
    assert "ada" not in repr(Settings("numpy", 256, private=("submitted/ada",)).for_child())


def test_an_unconfined_child_dies_with_its_grader(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", GRADER], env=environment, **pipes) as grader:
        assert grader.stdout.readline() == b"sleeping\n"
        (child,) = psutil.Process(grader.pid).children()
        grader.kill()
    assert ends(child)


@needs_root
def test_without_landlock_the_child_is_nobody_and_in_no_group(launching):
    launching("import os; os.setgroups([4242])")
    with closing(confined.ConfinedRunner(SETTINGS, USER)) as runner, live_child(runner) as child:
        assert {*child.uids(), *child.gids()} == {65534}
        assert "4242" not in Path(f"/proc/{child.pid}/status").read_text().split("Groups:")[1].split("\n")[0]


# The system calls


@pytest.mark.parametrize(
    ("body", "allowed"),
    [
        ("resource.getrlimit(resource.RLIMIT_CORE)", True),
        ("resource.setrlimit(resource.RLIMIT_CORE, (0, 0))", False),
        ("resource.prlimit(os.getpid(), resource.RLIMIT_CORE)", False),  # as it would name another process
        ("fcntl.fcntl(pipe, fcntl.F_GETFL)", True),
        ("fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())", False),  # the way to signal without kill
        ("fcntl.ioctl(pipe, termios.FIOCLEX)", True),
        ("fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))", False),
        ("os.open(os.devnull, os.O_RDONLY)", True),
        ("os.open(os.devnull, os.O_RDONLY | os.O_TRUNC)", False),
        ("os.open(os.devnull, os.O_RDONLY | os.O_CREAT)", False),
    ],
)
def test_a_call_is_allowed_only_with_harmless_arguments(runner, body, allowed):
    source = f"""
import fcntl, resource, termios
def is_pipe(number):
    try: return os.fstat(number).st_mode >> 12 == 1
    except OSError: return False
pipe = next(filter(is_pipe, range(64)))
try: {body}
except (PermissionError, ValueError): return False
return True"""
    assert attempt(runner, source).value is allowed


def test_clone3_is_answered_as_unknown(runner):
    """It is given no arguments, so the kernel itself would answer EINVAL. Its number is 435 everywhere."""
    body = "import ctypes; ctypes.CDLL(None, use_errno=True).syscall(435, 0, 0); return ctypes.get_errno()"
    assert attempt(runner, body).value == errno.ENOSYS


@pytest.mark.parametrize("body", ["open('new', 'w')", "open('old', 'r+')", "os.remove('old')"])
def test_only_landlock_lets_a_child_change_its_scratch_folder(runner, body):
    with Session(runner, Limits()) as session:
        session.load("f", [("cell 1", 1, f"def f():\n    import os\n    {body}")])
        old = Path(runner.scratch, "old")
        old.touch()
        old.chmod(0o666)
        error = session.call([()])[0].error
    assert error == ("" if runner.confinement == LANDLOCK else "PermissionError")


# The files


@pytest.mark.parametrize("method", METHODS)
def test_a_library_folder_is_read_only_and_keeps_its_secret(method, tmp_path, monkeypatch):
    library = tmp_path / "site-packages"
    (library / "course").mkdir(parents=True)
    for file in library / "module.py", library / "course/answers.py", tmp_path / "outside.py":
        file.touch()
        file.chmod(0o666)
    (library / "to_secret").symlink_to(library / "course")
    (library / "to_outside").symlink_to(tmp_path / "outside.py")
    monkeypatch.syspath_prepend(library)
    with closing(
        confined.ConfinedRunner(Settings("numpy", 256, private=(str(library / "course"),)), method)
    ) as runner:
        if runner.sees_whole_disk:
            pytest.skip("here file modes do the work")

        def opens(name, mode="r"):
            return not attempt(runner, f"open(at, {mode!r})", str(library / name)).error

        assert opens("module.py") and not opens("module.py", "a")
        assert not any(map(opens, ["course/answers.py", "to_secret/answers.py", "to_outside"]))


def test_no_file_is_staged_outside_the_scratch_folder(tmp_path):
    (tmp_path / "scratch").mkdir()
    write_files(str(tmp_path / "scratch"), {str(tmp_path / "outside.py"): b"", "inside.py": b""})
    assert [file.name for file in tmp_path.rglob("*.py")] == ["inside.py"]


# The watchdog and the conversation


@needs_landlock
@pytest.mark.parametrize(
    ("body", "within", "beyond"),
    [
        ("for n in range(at): open(str(n), 'wb').truncate(16 << 20)", 4, 5),
        ("for n in range(at): open(str(n), 'wb').close()", 990, 1001),
        (
            "threading.stack_size(1 << 17)\n"
            "for _ in range(at): threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
            95,
            101,
        ),
    ],
    ids=["bytes", "files", "threads"],
)
def test_the_scratch_and_thread_limits_are_the_stated_ones(usual, body, within, beyond):
    body = f"import threading, time\n{body}\ntime.sleep"
    assert attempt(usual, f"{body}(0.15)", within).error == ""
    with pytest.raises(Stopped) as stopped:
        attempt(usual, f"{body}(60)", beyond, limits=Limits(wall_seconds=5))
    assert stopped.value.mistake == "resource-limit"


@pytest.mark.parametrize(
    ("body", "limits", "words"),
    [
        ("while time.process_time() < 3: pass", Limits(cpu_seconds=0.1), "0.1 s of work"),
        ("time.sleep(20)", Limits(wall_seconds=0.1), "had not returned"),
    ],
    ids=["working", "asleep"],
)
def test_each_time_limit_stops_a_function(runner, body, limits, words):
    with pytest.raises(Stopped, match=words):
        attempt(runner, f"import time\n{body}", limits=limits)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("for _ in range(5001): at()", "5000 times"),
        ("import numpy\nfor _ in range(33): at(numpy.zeros(1 << 17))", "far more data"),
        ("for _ in range(33): at(['x' * (1 << 20)])", "far more data"),
    ],
)
def test_the_use_of_a_stand_in_is_capped(usual, body, words):
    with pytest.raises(Stopped, match=words):
        attempt(usual, body, lambda *args: None, limits=Limits(60, 120))


@pytest.mark.parametrize(
    "reply",
    [
        ("done",),
        ("done", {"value": 1}, {"value": 2}),
        ("done", [1]),
        ("done", {"value": 1, "score": 2}),
        ("done", {"error": 1}),
        ("done", {"autograd": 1}),
        ("done", {"library_lines": True}),
        ("done", {"frames": [1]}),
        ("done", {"frames": "line"}),
        ("done", {"outside": {"name": 1}}),
        ("done", {"lines": {"line": -1}}),
        ("done", {"lines": {1: 1}}),
        ("done", {"kept": {0: 2**62}}),
        ("done", {"after": []}),
        ("callback", -1, (), {}),
        ("callback", 1, (), {}),
    ],
    ids=str,
)
def test_a_reply_of_the_wrong_form_ends_the_child(usual, reply):
    body = f"""
        import sys
        frame = sys._getframe()
        while 'replies' not in frame.f_locals: frame = frame.f_back
        sys.modules['autograder.runner.wire'].write(frame.f_locals['replies'], {reply!r})"""
    with pytest.raises(Stopped, match="the grader's own connection"):
        attempt(usual, textwrap.dedent(body), lambda: None)


# The verification


@needs_landlock
@pytest.mark.parametrize(
    ("module", "name", "value", "words"),
    [
        (syscalls, "_CALLS", [*syscalls._CALLS, "socket"], "open a socket"),
        (syscalls, "_CALLS", [*syscalls._CALLS, "clone", "fork"], "start a process"),
        (syscalls, "_CLONE_THREAD", 0x2000, "could not start a thread"),
        (confined, "readable_paths", list, "could not import"),
    ],
    ids=["socket", "process", "thread", "import"],
)
def test_the_proof_notices_a_broken_rule(monkeypatch, module, name, value, words):
    monkeypatch.setattr(confined, "compile_filter", syscalls.compile_filter.__wrapped__)
    monkeypatch.setattr(module, name, value)
    with pytest.raises(GraderError, match=words):
        open_runner(SETTINGS, False)


@needs_landlock
@pytest.mark.parametrize("secret", ["library/answers.py", "library"], ids=["a file", "a folder"])
def test_the_proof_tries_the_last_of_many_secrets(monkeypatch, tmp_path, secret):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/answers.py").touch()
    (tmp_path / "closed.py").touch()
    readable = [*confined.readable_paths(), str(tmp_path / "library")]
    monkeypatch.setattr(confined, "readable_paths", lambda: readable)
    private = (str(tmp_path / "closed.py"),) * 450 + (str(tmp_path / secret),)
    with pytest.raises(GraderError, match=r"could read .*answers.py"):
        open_runner(Settings("numpy", 256, private=private), False)
