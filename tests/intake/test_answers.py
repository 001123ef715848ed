"""Written answers that are elsewhere, are none, or were given to an earlier handout."""

import json

import pytest
from support import builtin, cell, code, markdown, notebook

from autograder.intake.files import Upload
from autograder.intake.notebook import read_notebook
from autograder.intake.submission import read_submission
from autograder.intake.template import Template


def answers(nb, files=(), template=None):
    upload = Upload("s", {"svm.ipynb": json.dumps(nb).encode()}, files)
    return read_submission(upload, template or builtin().template).layout.texts


@pytest.mark.parametrize(
    ("extra", "files", "awaiting"),
    [
        (markdown("My answers. Q1: minus one."), (), 5),
        (markdown(""), ("answers.pdf",), 5),
        (markdown(""), ("Answers.txt",), 5),
        (markdown(""), ("q1.md",), 5),
        (markdown(""), ("README.md", "requirements.txt"), 0),
        (markdown(""), ("photos/q1.PNG",), 5),
        (code("display(Image('q1.png'))"), ("q1.png",), 5),
        (code("plt.savefig('plots/loss.png')"), ("plots/loss.png",), 0),
        (markdown("Name: Example"), ("weights.npy",), 0),
    ],
)
def test_answers_given_elsewhere_await_a_person(extra, files, awaiting):
    nb = notebook(answers={})
    nb["cells"].append(extra)
    assert len(answers(nb, files)) == awaiting


@pytest.mark.parametrize(
    ("extra", "found"),
    [
        (code("# scratch"), {}),
        (code("# Scratch work:\n# print(W)"), {}),
        (code("# TODO"), {}),
        (markdown("# scratch"), {}),
        (code("# -1"), {"kinks": "#-1"}),
        (code("# TODO\n# It crosses one."), {"kinks": "#TODO#Itcrossesone."}),
    ],
)
def test_a_scratch_cell_is_no_answer(extra, found):
    nb = notebook(answers={})
    nb["cells"].insert(nb["cells"].index(cell(nb, "kinks")) + 1, extra)
    assert answers(nb) == found


def graded(id, cell):
    return cell | {"id": id, "metadata": {"nbgrader": {"grade_id": id, "solution": True, "grade": True}}}


def question(id, prompt, answer="YOUR ANSWER HERE"):
    return [markdown(f"**Question.** {prompt}") | {"id": f"{id}_prompt"}, graded(id, markdown(answer))]


def function(name):
    stub = code(f"def {name}(x):\n    raise NotImplementedError")
    return [markdown(f"Now write {name}."), graded(f"{name}_code", stub)]


FIRST, SECOND = "Why is the slope minus one on the left?", "What happens at the kink, and why?"


@pytest.mark.parametrize("second_answer", ["Nothing.", "YOUR ANSWER HERE"])
@pytest.mark.parametrize("plain_ids", [True, False])
@pytest.mark.parametrize(
    "now",
    [
        [*question("one", FIRST), *function("f"), *question("two", SECOND)],
        [*question("one", FIRST), *question("gone", "Is it?"), *question("two", SECOND)],
        [*question("one", FIRST), *question("two", SECOND)],
        [*question("one", FIRST), *question("two", "What happens at the kink? Say why.")],
        [
            *question("one", "Explain that slope in your own words."),
            *question("two", "What happens at a kink, and why?"),
        ],
    ],
)
def test_a_changed_assignment_leaves_the_other_answers_as_they_were(now, plain_ids, second_answer):
    then = [
        *question("one", FIRST, "By the chain rule."),
        *question("gone", "Is it?", "It is."),
        *function("f"),
        *question("two", SECOND, second_answer),
    ]
    if not plain_ids:
        then = [{key: value for key, value in each.items() if key != "id"} for each in then]
    cells = read_notebook("svm.ipynb", json.dumps({"cells": [*now, *function("g")]}).encode())
    found = answers({"cells": [*then, *function("g")]}, template=Template("svm.ipynb", cells, ["g"]))
    assert found.pop("gone", "Itis.") == "Itis."
    assert found == {"one": "Bythechainrule."} | ({"two": "Nothing."} if second_answer == "Nothing." else {})


@pytest.mark.parametrize("kept", [20, 1000])
def test_an_answer_typed_over_part_of_its_question_is_not_lost(kept):
    nb = notebook(answers={})
    prompt = cell(nb, "kinks_question")
    left = "".join(prompt["source"]).replace("Why", "")[:kept]
    prompt["source"] = f"{left} It crosses a kink, where the two slopes differ."
    assert "Itcrossesakink" in answers(nb)["kinks"]
