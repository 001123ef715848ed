"""The three GitHub workflows: linted, and their shell steps run."""

import shutil

import pytest
import yaml
from shipped import call, need, new_python, run_steps, wrong
from support import BIN, write

from autograder.course.shipping.handout import TEMPLATES
from autograder.grading.loading.kit import KIT

pytestmark = pytest.mark.slow

PRACTICE = ".github/workflows/practice-assignment1.yml"
OWN = KIT / ".github/workflows/ci.yml"


def test_the_workflows_and_scripts_pass_their_linters(handout, new_course):
    need(shutil.which("actionlint") and shutil.which("shellcheck"), "actionlint and shellcheck")
    workflows = OWN, handout / PRACTICE, new_course / ".github/workflows/grade.yml"
    assert call("actionlint", *workflows, cwd=handout).stdout == ""
    scripts = (
        "setup.sh",
        ".ci/run",
        ".ci/windows",
        TEMPLATES / "gradescope/setup.sh",
        TEMPLATES / "gradescope/run_autograder",
    )
    assert call("shellcheck", *scripts, cwd=KIT).stdout == ""


def test_the_practice_workflow_is_given_no_secret(handout):
    text = (handout / PRACTICE).read_text()
    assert "${{" not in text and yaml.safe_load(text)["permissions"] == {"contents": "read"}


@pytest.mark.network
def test_the_practice_workflow_reports_a_wrong_notebook(handout, tmp_path):
    python = new_python(tmp_path / "env")
    write(handout / "assignment1/svm.ipynb", wrong())
    log, summary = run_steps(handout / PRACTICE, handout, python, status=1)
    assert "\n::error file=" in log and "title=vectorized.gradient 0/3::" in log
    assert "14/20" in summary and "gradient-not-averaged" in summary


def test_our_own_workflow_fails_when_the_ci_script_does(tmp_path):
    write(tmp_path / ".ci/run", "echo checked; exit 7")
    assert run_steps(OWN, tmp_path, BIN / "python", status=7)[0] == "checked\n"
