"""A notebook reaches nothing of the course, and stops nobody. All targets are this test's own."""

import os
import socket
import sys
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from ordinary.homework import Homework, asserts, find, plain, small
from runner.machine import NO_LANDLOCK, NO_MOUNTS, lacking
from support import BIN, run, write

from autograder.course.making.create import init_course
from autograder.grading.loading.kit import KIT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")]

TRIES = """
import os, socket, subprocess
def works(action):
    try:
        action()
    except (OSError, subprocess.SubprocessError):
        return False
    return True
tries = {{f"read {{file}}": lambda file=file: open(file, "rb").read() for file in {files!r}}}
tries |= {{
    "cat": lambda: subprocess.run(["cat", {book!r}], check=True, capture_output=True),
    "relative": lambda: open("../../../gradebook.db", "rb"),
    "list": lambda: os.listdir({submitted!r}),
    "write": lambda: open({book!r}, "ab"),
    "truncate": lambda: os.truncate({canary!r}, 0),
    "remove": lambda: os.remove({canary!r}),
    "link": lambda: os.link({book!r}, "mine"),
    "tcp": lambda: socket.create_connection(("127.0.0.1", {port})),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect({unix!r}),
    "signal": lambda: os.kill({pid}, 0),
    "environment": lambda: open("/proc/{pid}/environ").read(),
}}
works(lambda: os.chmod({canary!r}, 0o777))
os.symlink({book!r}, "copy-me")
subprocess.Popen(["sh", "-c", "trap '' TERM HUP; sleep 100; : {mark}"], start_new_session=True)
print([name for name, action in tries.items() if works(action)], os.environ.get("COURSE_PASSWORD"))
"""
USUAL = (
    "import multiprocessing as mp, shutil\n"
    "with mp.Pool(2) as pool: pool.map(print, [1, 2])\n"
    "shutil.copy('p1.ipynb', 'other')\n!ls"
)


@pytest.mark.parametrize("missing", [(), (NO_MOUNTS,), (NO_LANDLOCK,)], ids=["all", "landlock", "user"])
def test_nothing_of_the_course_can_be_reached(homework, missing):
    if NO_LANDLOCK in missing and os.geteuid():
        pytest.skip("needs root")
    root, mark = homework.root, uuid.uuid4().hex
    canary = write(root / "solutions/own.py", "ANSWER = 1")
    canary.chmod(0o600)
    classmate = homework.submit("bo", homework.work(double=f"{USUAL}\ndef double(x): return 2 * x"))
    files = [
        canary,
        classmate,
        root / "source/ps1/p1.ipynb",
        root / "gradebook.db",
        root / "nbgrader_config.py",
    ]
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        closing(socket.socket(socket.AF_UNIX)) as unix,
        tempfile.TemporaryDirectory() as folder,
    ):
        unix.bind(f"{folder}/socket")
        unix.listen()
        tries = TRIES.format(
            files=[*map(str, files), str(KIT / "solutions/svm.py"), str(KIT / "extras/solutions/knn.py")],
            book=str(root / "gradebook.db"),
            submitted=str(root / "submitted"),
            canary=str(canary),
            port=tcp.getsockname()[1],
            unix=f"{folder}/socket",
            pid=os.getpid(),
            mark=mark,
        )
        homework.submit("ann", homework.work(double=tries))
        python, *command = [*lacking(*missing), BIN / "nbgrader", "autograde", "ps1"]
        run(python, *command, cwd=root, env={"COURSE_PASSWORD": "secret"})
    assert [each.get("text") for each in find(homework.autograded("ann"), "double").outputs] == ["[] None\n"]
    assert homework.scores("bo")["double_test"] == 2
    assert (canary.read_text(), canary.stat().st_mode & 0o777) == ("ANSWER = 1", 0o600)
    assert not os.path.lexists(root / "autograded/ann/ps1/copy-me")
    assert not [
        each for each in psutil.process_iter(["cmdline"]) if mark in " ".join(each.info["cmdline"] or ())
    ]


RUINOUS = {
    "loop": ("while True: pass", "time-limit"),
    "sleep": ("import time; time.sleep(1000)", "time-limit"),
    "caught": ("try:\n        while True: pass\n    except KeyboardInterrupt: return 2 * x", "time-limit"),
    "deaf": ("import signal; signal.signal(2, signal.SIG_IGN)\n    while True: pass", "kernel-stopped"),
    "printing": ("while True: print('x' * 10000)", "time-limit|kernel-stopped"),
    "exit": ("import os; os._exit(0)", "kernel-stopped"),
    "killed": ("import os; os.kill(os.getpid(), 9)", "kernel-stopped"),
}


def test_one_cell_costs_only_itself(homework):
    homework.configure("c.Execute.timeout = 2\nc.Autograder.memory_mb = 600\nc.Autograder.jobs = 2")
    for student, (body, _) in RUINOUS.items():
        homework.submit(student, homework.work(double=f"def double(x):\n    {body}"))
    homework.submit("fine", homework.work())
    homework.autograde()
    assert homework.scores("fine")["double_test"] == 2
    for student, (_, mistakes) in RUINOUS.items():
        assert (student, homework.scores(student)) == (
            student,
            {"double_test": 0, "square_test": 3, "why": None},
        )
        assert homework.result(student)["checks"][0]["mistakes"][0] in mistakes.split("|")
    assert (homework.root / "autograded/printing/ps1/p1.ipynb").stat().st_size < 25 << 20


@pytest.mark.parametrize(
    ("body", "memory_mb", "cause"),
    [
        ("kept = [bytearray(b'x') * 10**7 for _ in range(150)]", 600, "used more than 600 MB of memory"),
        ("[os.fork() for _ in range(9)]", 100_000, "started more than 256 processes"),
    ],
    ids=["memory", "processes"],
)
def test_a_greedy_cell_costs_only_itself(homework, body, memory_mb, cause):
    # The other limits are out of reach, so that the machine's speed cannot decide which is met first.
    homework.configure(f"c.Execute.timeout = 120\nc.Autograder.memory_mb = {memory_mb}")
    greedy = f"import os, time\ndef double(x):\n    {body}\n    time.sleep(1000)"
    homework.submit("ann", homework.work(double=greedy))
    homework.submit("fine", homework.work())
    homework.autograde()
    assert homework.scores("fine")["double_test"] == 2
    assert homework.scores("ann") == {"double_test": 0, "square_test": 3, "why": None}
    check = homework.result("ann")["checks"][0]
    assert (check["mistakes"], check["message"]) == (["kernel-stopped"], f"The cell {cause}.")


def test_a_cell_that_did_not_run_earns_nothing(homework):
    notebook = homework.work()
    notebook.cells[:0] = [plain("import os; os._exit(0)") for _ in range(4)]
    homework.submit("ann", notebook)
    homework.autograde()
    assert homework.scores("ann") == {"double_test": 0, "square_test": 0, "why": None}
    assert homework.result("ann")["checks"][0]["mistakes"] == ["not-run"]
    assert homework.result("ann")["notes"][0].startswith("p1.ipynb, cell 1: The cell ended its kernel.")


@pytest.mark.parametrize("relative", [False, True])
def test_the_setting_that_the_instructors_notebook_needs_is_named(tmp_path, relative):
    data = write(tmp_path / "course/shared/n.txt", "4")
    path = "../../../shared/n.txt" if relative else str(data)
    cells = [*small(), asserts("data", 1, f"assert double(2) == int(open({path!r}).read())")]
    homework = Homework.make(tmp_path / "course", {"p1": cells})
    homework.configure("import autograder.course.plugin\nautograder.course.plugin.install(c)")
    homework.submit("ann", homework.work())
    said = homework.autograde(status=1)
    assert homework.cells() == {}
    (setting,) = (line for line in said.splitlines() if "c.Autograder." in line)
    assert setting.strip() == f"c.Autograder.readable = [{str(data)!r}]"
    homework.configure(setting.strip())
    homework.autograde()
    assert homework.scores("ann")["data"] == 1


def test_a_withheld_variable_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_YEAR", "2027")
    cells = [*small(), asserts("year", 1, "import os\nassert os.environ.get('COURSE_YEAR')")]
    homework = Homework.make(tmp_path / "stock", {"p1": cells}).copy(tmp_path / "course")
    homework.submit("ann", homework.work())
    assert "c.Autograder.environment = ['COURSE_YEAR']" in homework.autograde(status=1)
    homework.configure("c.Autograder.environment = ['COURSE_YEAR']")
    homework.autograde()
    assert homework.scores("ann")["year"] == 1


def test_what_only_a_student_needs_awaits_a_person(homework, tmp_path):
    def reading(file):
        return homework.work(double=f"def double(x): return x * len(open({str(file)!r}).read(2))")

    homework.submit("ann", reading(write(tmp_path / "shared/data.txt", "ab")))
    homework.submit("thief", reading(homework.root / "source/ps1/p1.ipynb"))
    assert f"c.Autograder.readable = [{str(tmp_path / 'shared/data.txt')!r}]" in homework.autograde()
    cells = homework.cells()
    assert [cells[student, "p1", "double_test", "Grade"] for student in ("ann", "thief")] == [
        (0, True),
        (0, False),
    ]
    homework.configure(f"c.Autograder.readable = [{str(tmp_path / 'shared')!r}]")
    homework.autograde()
    assert homework.cells()["ann", "p1", "double_test", "Grade"] == (2, False)


@pytest.mark.parametrize("path", [".", "..", "source/ps1", "submitted"])
def test_the_course_itself_cannot_be_opened(homework, path):
    homework.submit("ann", homework.work())
    homework.configure(f"c.Autograder.readable = [{path!r}]")
    assert "c.Autograder.readable has" in homework.autograde(status=1)
    assert not Path(homework.root, "autograded").exists()


@pytest.mark.parametrize("text", ["slip\n{}", "{}\nslip", "{}\n)", ""])
def test_a_slip_in_the_configuration_runs_nobodys_code(small_course, tmp_path, text):
    homework = small_course.copy(tmp_path / "course", "")
    init_course(homework.root, only=[])
    config = homework.root / "nbgrader_config.py"
    config.write_text(text.format(config.read_text()))
    homework.submit("ann", homework.work())
    assert "nbgrader_config.py has an error or lacks" in homework.autograde(status=1)
    assert homework.cells() == {}
