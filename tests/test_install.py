"""The package as others get it: by setup.sh, as a wheel, or from git."""

import json
import shutil
import sys
import zipfile
from importlib.metadata import distributions

import pytest
from packaging.specifiers import SpecifierSet
from shipped import call, need, new_python, run_steps, wrong
from support import copy_course, untimed_scores, write

from autograder.grading.loading.kit import KIT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=KIT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """An environment outside the checkout with the project's dependencies. Each test installs the project."""
    return new_python(
        tmp_path_factory.mktemp("installed") / "env", "--constraint", KIT / "constraints.txt", wheel
    )


@pytest.fixture
def bare(python, tmp_path):
    call(python, "-m", "pip", "uninstall", "--yes", "svm-assignment-kit", cwd=tmp_path)
    assert not python.with_name("autograder").exists()
    return python


@pytest.mark.slow
@pytest.mark.network
class TestInstalled:
    def test_the_wheel_adds_one_importable_name(self, wheel):
        with zipfile.ZipFile(wheel) as archive:
            names = {name for name in archive.namelist() if ".dist-info/" not in name}
        (setting,) = (name for name in names if name.partition("/")[0] != "autograder")
        assert setting.endswith(".data/data/etc/jupyter/jupyter_server_config.d/autograder.json")
        assert {name for name in names if "kit/datasets" in name} == {
            "autograder/kit/datasets/README.md",
            "autograder/kit/datasets/cifar10_sample.npz",
        }
        sources = [
            file for file in (KIT / "autograder").rglob("*") if file.is_file() and file.suffix != ".pyc"
        ]
        assert {file.relative_to(KIT).as_posix() for file in sources} <= names
        assert not [name for name in names if "__pycache__" in name or ".ipynb_checkpoints" in name]

    @pytest.mark.parametrize("source", ["wheel", "git"])
    def test_it_runs_the_demo(self, bare, wheel, tmp_path, source):
        need(source == "wheel" or (KIT / ".git").exists(), "a git checkout")
        call(
            bare, "-m", "pip", "install", wheel if source == "wheel" else f"git+{KIT.as_uri()}", cwd=tmp_path
        )
        shown = call(bare.with_name("autograder"), "demo", cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}).stdout
        assert untimed_scores(tmp_path / "demo-course")["right"] == 20 and "gradient-not-averaged" in shown
        assert list(tmp_path.glob("*/feedback/*/assignment1/svm.html"))

    def test_the_official_workflow_installs_it_and_grades(self, bare, wheel, new_course, tmp_path):
        course = copy_course(new_course, tmp_path / "course")
        shutil.copy(wheel, course)
        write(tmp_path / "submission/assignment1/svm.ipynb", wrong())
        write(tmp_path / "submission/assignment1/checks/__init__.py", "TASKS = []")
        context = {"vars.KIT": wheel.name, "inputs.assignment": "assignment1"}
        log, summary = run_steps(course / ".github/workflows/grade.yml", tmp_path, bare, context=context)
        assert log.startswith("::error file=submission,") and "14/20" in summary
        (result,) = json.loads((tmp_path / "results/grade.json").read_bytes())["submissions"]
        assert result["score"] == 14 and result["confinement"] != "none"


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "a checkout"
    for name in "setup.sh", "pyproject.toml", "constraints.txt":
        write(folder / name, (KIT / name).read_bytes())
    return folder


def test_setup_installs_only_when_something_changed(checkout):
    write(checkout / ".venv/bin/pip", "")
    write(checkout / ".venv/bin/python", '#!/bin/sh\n[ "$2" != pip ] || echo ran pip').chmod(0o755)

    def installs(*args):
        return "ran pip" in call("bash", checkout / "setup.sh", *args, cwd="/").stdout

    assert [installs(), installs(), installs("test"), installs(), installs("test")] == [1, 0, 1, 0, 0]
    write(checkout / "constraints.txt", "numpy==2.0.0")
    assert installs()


def test_setup_says_what_it_needs(checkout):
    old = write(checkout / "python3.10", "#!/bin/sh\nexit 1")
    old.chmod(0o755)
    assert "3.11 or later" in call("bash", "setup.sh", cwd=checkout, env={"PYTHON": old}, status=1).stderr
    assert "usage:" in call("bash", "setup.sh", "tset", cwd=checkout, status=2).stderr
    assert not (checkout / ".venv").exists()


def test_every_pin_installs_on_the_oldest_python():
    """Debian 12 has 3.11.2, and a pin that needs a later 3.11 stops setup.sh there."""
    pins = (KIT / "constraints.txt").read_text().splitlines()
    pinned = [found for found in distributions() if f"{found.name}=={found.version}" in pins]
    if not pinned:
        pytest.skip("this environment was not made by setup.sh")
    needs = {found.name: SpecifierSet(found.metadata.get("Requires-Python", "")) for found in pinned}
    assert [name for name, versions in needs.items() if "3.11.0" not in versions] == []
