"""A PyTorch that has renamed the private function by which the use of autograd is seen."""

from contextlib import closing

import pytest
from support import edit, notebook, write

from autograder.grading.assignment import Assignment
from autograder.grading.grader import Grader
from autograder.intake.files import read_upload
from autograder.runner.child.calling import ObservedFunction

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("unconfined", [False, True])
def test_it_is_the_graders_error(course, launching, unconfined):
    launching("import torch; del torch.autograd._engine_run_backward")
    edit(course / "assignment1/rubric.toml", 'arrays = "numpy"', 'arrays = "torch"')
    upload = read_upload(write(course / "svm.ipynb", notebook()))
    with closing(Grader(Assignment.load(course, "assignment1"), unconfined)) as grader:
        result, _ = grader.grade(upload)
    assert (result.status, result.score) == ("grader-error", None)
    assert "_engine_run_backward" in result.error and "pip install torch==" in result.error


def call(function):
    return ObservedFunction(function, "torch", lambda file: None).call(())


def test_practice_goes_on_and_watches_the_public_functions(monkeypatch):
    monkeypatch.delattr(torch.autograd, "_engine_run_backward")
    monkeypatch.setattr(torch.autograd, "backward", lambda *args, **named: None)
    plain, differentiated = call(lambda: 1.0), call(lambda: torch.ones(()).backward())
    assert (plain.error, plain.value, plain.autograd) == ("", 1.0, False)
    assert differentiated.autograd


def test_a_function_imported_by_name_is_seen_too():
    grad, w = torch.autograd.grad, torch.ones((), requires_grad=True)
    assert call(lambda: grad(w * w, w)).autograd
