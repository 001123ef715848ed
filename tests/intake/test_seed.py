"""The problems follow from all that the code can read, and from nothing else."""

import json

import pytest
from support import builtin, code, markdown, notebook

from autograder.intake.files import Upload
from autograder.intake.submission import read_submission

PREDICT = "import mine\ndef predict(W, X):\n    return mine.best(X @ W, 'a # b', np.load('w.npy'))"
MODULE = "def best(scores, *rest):\n    return scores.argmax(1)\n"


def upload(predict=PREDICT, module=MODULE, data=b"1", extra=()):
    nb = notebook({"predict": predict})
    nb["cells"][2:2] = extra
    return Upload(
        "s", {"svm.ipynb": json.dumps(nb).encode(), "mine.py": module.encode()}, data={"w.npy": data}
    )


def seed(**changes):
    return read_submission(upload(**changes), builtin().template).programs[0].seed


@pytest.mark.parametrize(
    "changes",
    [
        {"predict": "# It's mine\n\n" + PREDICT.replace(":\n", ':  # "\n\n    # why\n') + "  # done\n"},
        {"predict": PREDICT.replace("    ", "\t").replace(" @ ", "@").replace(", np", ",\n  np")},
        {"predict": "%%time\n" + PREDICT},
        {"module": "# lesson\r\n" + MODULE.replace(", ", " ,  ")},
        {"extra": [markdown("A thought."), code("# another"), code("")]},
    ],
)
def test_comments_and_spacing_draw_the_same_problems(changes):
    assert seed(**changes) == seed()


@pytest.mark.parametrize(
    "changes",
    [
        {"predict": PREDICT.replace("a # b", "a # c")},
        {"predict": PREDICT.replace("a # b", "a  # b")},
        {"predict": PREDICT.replace(":\n", ':\n    """[3, 1, 2]"""\n')},
        {"module": MODULE + "ANSWERS = [3, 1, 2]"},
        {"data": b"2"},
        {"extra": [code("ANSWERS = [3, 1, 2]")]},
    ],
)
def test_writing_an_answer_down_draws_new_problems(changes):
    assert seed(**changes) != seed()


def test_the_comments_of_a_module_that_does_not_parse_count():
    assert seed(module="(  # 3 1 2") != seed(module="(  # 3 2 1")


@pytest.mark.parametrize("source", ["inspect.getsource(predict)", "open('mine.py').read()"])
def test_code_cannot_read_its_comments(grader, source):
    predict = f"import inspect\ndef predict(W, X):\n    raise ValueError({source})  # 3 1 2"
    result, _ = grader.grade(upload(predict, module=MODULE + "# 3 1 2"))
    (shown,) = [check.evidence.partition("ValueError: ")[2] for check in result.checks if check.evidence]
    assert "def " in shown and "3 1 2" not in shown
