"""Machines that lack something: each one grades, or refuses with what to do."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from runner.machine import CONTAINER, LANDLOCK_BLOCKED, NO_CLOSE_RANGE, NO_LANDLOCK, lacking
from runner.test_guards import DEEDS, furnish, install_engine, state
from shipped import call, need, with_predict
from support import BIN, UNTIMED, notebook, untimed_scores, write

from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

CONDA = KIT / ".venv/conda/bin"  # .ci/run makes it
ROOT = os.geteuid() == 0
MAY_MOUNT = ROOT and subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0
needs_mounts = pytest.mark.skipif(not MAY_MOUNT, reason="needs a root that may mount")


def demo(folder, *before, bin=BIN):
    """The demo's scores, and how its students were confined."""
    call(*before, bin / "autograder", "demo", "course", cwd=folder)
    files = folder.glob("course/autograded/*/*/result.json")
    confinements = {json.loads(file.read_bytes())["submissions"][0]["confinement"] for file in files}
    return untimed_scores(folder / "course"), confinements


@pytest.fixture(scope="module")
def usual_scores(tmp_path_factory):
    """tests/demo/test_demo.py holds each of them."""
    usual, _ = demo(tmp_path_factory.mktemp("usual"))
    assert (usual["right"], usual["untouched"]) == (20, 0)
    return usual


class TestTheDemo:
    def test_under_conda_forges_python(self, tmp_path, usual_scores):
        need((CONDA / "autograder").exists(), "conda-forge's Python in .venv/conda")
        assert demo(tmp_path, bin=CONDA) == (usual_scores, {"landlock"})

    def test_without_close_range(self, tmp_path, usual_scores):
        assert demo(tmp_path, *lacking(NO_CLOSE_RANGE)) == (usual_scores, {"landlock"})

    def test_without_landlock(self, tmp_path, usual_scores):
        assert demo(tmp_path, *lacking(NO_LANDLOCK)) == (usual_scores, {"user" if MAY_MOUNT else "none"})


@needs_mounts
@pytest.mark.parametrize("lack", [NO_LANDLOCK, LANDLOCK_BLOCKED])
def test_root_without_landlock_grades_a_fresh_install(tmp_path, lack):
    borrowing = f"exec(open({str(KIT / 'solutions/svm.py')!r}).read(), d := {{}}); return d['predict'](W, X)"
    files = write(tmp_path / "a.ipynb", notebook()), write(tmp_path / "b.ipynb", with_predict(borrowing))
    call(*lacking(lack), BIN / "autograder", "grade", *files, *UNTIMED, "--json", "out.json", cwd=tmp_path)
    results = json.loads((tmp_path / "out.json").read_bytes())["submissions"]
    assert [(result["score"], result["confinement"]) for result in results] == [(20, "user"), (19, "user")]


@needs_mounts
def test_modules_the_lesson_and_ipython_work_without_landlock(tmp_path):
    write(tmp_path / "s/tools/axes.py", "AXIS = 1")
    body = "from tools.axes import AXIS; display(lesson.CLASSES); return (X @ W).argmax(AXIS)"
    write(tmp_path / "s/svm.ipynb", with_predict(body))
    command = *lacking(NO_LANDLOCK), BIN / "autograder", "grade", "s", *UNTIMED, "--json", "out.json"
    call(*command, cwd=tmp_path, umask=0o077)
    (result,) = json.loads((tmp_path / "out.json").read_bytes())["submissions"]
    assert (result["score"], result["confinement"]) == (20, "user")


@pytest.mark.parametrize("lacks", [(NO_LANDLOCK,), CONTAINER], ids=["machine", "container"])
def test_release_needs_no_landlock(course, lacks):
    call(*lacking(*lacks), BIN / "autograder", "release", "--out", "handout.zip", cwd=course)
    assert (course / "handout.zip").is_file()


def test_a_kernel_without_seccomp_is_refused(tmp_path):
    done = call(*lacking("prctl=EINVAL"), BIN / "autograder", "doctor", cwd=tmp_path, status=3)
    assert "allows no seccomp filter" in done.stdout


def test_a_machine_without_libseccomp_is_told_what_to_install(tmp_path):
    code = "import ctypes.util as u, sys; u.find_library = lambda name: None\n"
    code += "from autograder.cli import main; sys.exit(main())"
    done = call(sys.executable, "-c", code, "doctor", cwd=tmp_path, status=3)
    assert "apt-get install libseccomp2" in done.stdout


_TRY = """
import json, os, sys
from contextlib import closing
from autograder.errors import GraderError
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session
private, deeds, at = json.load(sys.stdin)
try:
    runner = open_runner(Settings("numpy", 256, private=tuple(private)), False)
except GraderError as error:
    sys.exit(print(json.dumps(str(error))))
errors = {}
with closing(runner), Session(runner, Limits()) as session:
    for name, body in deeds.items():
        session.load("f", [("cell 1", 1, "def f(at):\\n    import os\\n    " + body)])
        errors[name] = session.call([(at | {"pid": os.getpid()},)])[0].error
print(json.dumps(errors))
"""


class Install:
    """A fresh install on the system's Python, in a closed home folder, and a course that all may read."""

    def __init__(self, top, python):
        self.top, self.python = top, python
        self.home, self.course = top / "home", top / "srv/course"
        self.packages = self.home / "site-packages"
        install_engine(self.packages)
        shutil.copytree(KIT / "solutions", self.packages / "autograder/kit/solutions")
        self.course.mkdir(parents=True)
        furnish(self.course)
        call("chmod", "-R", "a+rX", top, cwd=top)
        self.home.chmod(0o700)

    def attempt(self, *lacks, user=0):
        """The refusal, or the error that each deed met with."""
        private = [str(self.course / name) for name in ("solutions", "gradebook.db", "feedback")]
        deeds = {name: body for name, body in DEEDS.items() if name != "connect"}
        deeds["read the demo's answers"] = f"open({str(self.packages / 'autograder/cli.py')!r})"
        deeds["import"] = "import wave, numpy.polynomial.chebyshev"
        at = {"folder": str(self.course), "kit": str(self.packages / "autograder/kit")}
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
        done = call(
            *lacking(*lacks),
            *become,
            *("env", f"PYTHONPATH={self.packages}", self.python, "-Bc", _TRY),
            input=json.dumps([private, deeds, at]),
            cwd=self.top,
        )
        return json.loads(done.stdout)

    def mend(self, refusal):
        command = refusal.partition("try again: ")[2]
        assert all(word.startswith(str(self.top)) for word in shlex.split(command) if "/" in word)
        call("sh", "-c", command, cwd=self.top)
        return command.replace(str(self.top), "")


@pytest.fixture
def install():
    python = shutil.which("python{}.{}".format(*sys.version_info), path="/usr/bin")
    if not ROOT or not python:
        pytest.skip("needs root, and a Python of this version that every user can read")
    with tempfile.TemporaryDirectory() as top:  # pytest's own folders are closed to other users
        yield Install(Path(top).resolve(), python)


def assert_confined(errors):
    assert errors.pop("import") == ""
    assert set(errors.values()) <= {"PermissionError", "FileNotFoundError"}


@needs_mounts
def test_root_that_may_mount_needs_no_step_and_changes_nothing(install):
    before, mounts = state(install.top), Path("/proc/self/mounts").read_text()
    assert_confined(install.attempt(NO_LANDLOCK))
    assert (state(install.top), Path("/proc/self/mounts").read_text()) == (before, mounts)


def test_root_in_a_container_is_given_one_step_that_mends_it(install):
    before = state(install.top)
    refusal = install.attempt(*CONTAINER)
    assert state(install.top) == before
    assert (
        install.mend(refusal) == "chmod o-rwx /home/site-packages/autograder /srv/course && chmod o+x /home"
    )
    assert_confined(install.attempt(*CONTAINER))


@pytest.mark.parametrize(
    ("lacks", "closed"), [pytest.param((NO_LANDLOCK,), ".", marks=needs_mounts), (CONTAINER, "numpy")]
)
def test_one_step_also_mends_what_was_installed_under_umask_077(install, lacks, closed):
    call("chmod", "-R", "go=", install.packages / closed, cwd=install.top)
    install.mend(install.attempt(*lacks))
    assert_confined(install.attempt(*lacks))
    assert (install.packages / "autograder").stat().st_mode & 0o007 == 0


@pytest.mark.parametrize("lack", [NO_LANDLOCK, LANDLOCK_BLOCKED])
def test_an_ordinary_user_without_landlock_is_told_what_to_do(install, lack):
    install.home.chmod(0o755)
    refusal = install.attempt(lack, user=4242)
    assert "grade as root, or on Linux 5.13" in refusal and "--unconfined" in refusal


@pytest.mark.skipif(not ROOT, reason="needs root")
@pytest.mark.parametrize("lacks", [(LANDLOCK_BLOCKED,), CONTAINER, (*CONTAINER, "setresuid=EPERM")])
def test_doctor_never_tells_root_to_be_root(course, lacks):
    done = subprocess.run(
        [*lacking(*lacks), BIN / "autograder", "doctor"], cwd=course, capture_output=True, text=True
    )
    advice = done.stdout.partition("Confinement: ")[2]
    assert "root" not in advice.replace(".", " ").split()
    expected = {0: ["an unprivileged user"], 3: ["try again: chmod", "give the container"]}[done.returncode]
    assert any(words in advice for words in expected)


@pytest.mark.skipif(not ROOT, reason="needs root")
def test_file_modes_must_close_every_submission_and_not_only_the_first():
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        files = [write(top / student / "svm.ipynb", notebook()) for student in ("ada", "bo", "cy")]
        call("chmod", "-R", "a+rX", top, cwd=top)
        call("chmod", "700", "ada", "bo", cwd=top)
        call(
            *lacking(*CONTAINER),
            BIN / "autograder",
            "grade",
            *files,
            *UNTIMED,
            "--json=out.json",
            cwd=top,
            status=3,
        )
        for result in json.loads((top / "out.json").read_bytes())["submissions"]:
            assert result["score"] is None and str(top / "cy") in result["error"].split()
