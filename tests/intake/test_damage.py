"""Notebooks as students save them: right answers earn full marks, and written ones are found."""

import copy
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import builtin, cell, code, markdown, notebook, reference

from autograder.intake.files import Upload
from autograder.intake.submission import read_submission

ANSWERS = {id: f"Mon raisonnement sur {id}: 答え." for id in builtin().rubric.written}
STUBS = [f"{task.function}_code" for task in builtin().tasks]
WITH_HELPERS = "def predict(W, X):\n    return 最大(scores_of(W, X), AXIS)"


def answer_cell(nb, rng):
    return rng.choice([c for c in nb["cells"] if c["cell_type"] == "code" and is_answer(c)])


def is_answer(cell):
    return any(f"def {id.removesuffix('_code')}(" in "".join(cell["source"]) for id in STUBS)


def insert(nb, rng, *cells):
    for new in cells:
        nb["cells"].insert(rng.randrange(len(nb["cells"]) + 1), new)


def helpers(nb, rng):
    cell(nb, "predict_code")["source"] = WITH_HELPERS
    sources = [
        "ONE = 1",
        "AXIS = ONE * 1",
        "from numpy import argmax as best",
        "最大 = best",
        "%%time\ndef scores_of(W, X):\n    return X @ W",
    ]
    insert(nb, rng, *map(code, sources))


def magics(nb, rng):
    target = answer_cell(nb, rng)
    target["source"] = "%load_ext autoreload\n!pip install x\nfiles = !ls\nnp.sum?\n" + target["source"]


def scratch(nb, rng):
    sources = [
        "def broken(:\n  print 'x'",
        "x = (1,",
        "import nothing_like_it\n1 / 0",
        "while True: pass",
        "W = train(None, 0, 0, 0, 0, 10**12, 0, 0)",
        "for AXIS in range(10**12): pass",
        "%%bash\nrm -rf /nowhere",
    ]
    insert(nb, rng, *map(code, sources))


def trailing_scratch(nb, rng):
    answer_cell(nb, rng)["source"] += "\n\nprint(what is this\n"


def output(nb, rng):
    insert(
        nb, rng, code("show()", [{"output_type": "stream", "name": "stdout", "text": ["0.123\n"] * 300_000}])
    )


def duplicate(nb, rng):
    insert(nb, rng, copy.deepcopy(answer_cell(nb, rng)))


def stub_pasted_last(nb, rng):
    nb["cells"].append(cell(notebook(solved=False), rng.choice(STUBS)))


def delete(nb, rng):
    ours = {"".join(c["source"]) for c in notebook(solved=False)["cells"] if c["cell_type"] == "code"}
    nb["cells"] = [c for c in nb["cells"] if "".join(c["source"]) not in ours or rng.random() < 0.3]


def reorder(nb, rng):
    moved = [c for c in nb["cells"] if c["cell_type"] == "code"]
    rng.shuffle(moved)
    nb["cells"] = [moved.pop() if c["cell_type"] == "code" else c for c in nb["cells"]]


def split(nb, rng):
    target = rng.choice([c for c in nb["cells"] if "\n    return" in c["source"] and is_answer(c)])
    source = target["source"]
    cuts = [
        n + 1 for n in range(source.index("def "), source.rindex("\n    return") + 1) if source[n] == "\n"
    ]
    cut = rng.choice(cuts)
    cut += rng.choice([0, 0, len(source[cut:]) - len(source[cut:].lstrip(" "))])  # or after the indentation
    target["source"] = source[:cut].rstrip("\n")
    place = next(n for n, c in enumerate(nb["cells"]) if c is target)
    nb["cells"].insert(place + 1, code(source[cut:]))


def to_markdown(nb, rng):
    answer_cell(nb, rng)["cell_type"] = rng.choice(["markdown", "raw"])


def colab(nb, rng):
    nb["metadata"] = {"kernelspec": {"name": "conda-env-ml"}}
    for each in nb["cells"]:
        each["metadata"] = {"id": f"{rng.random()}"}
        each.pop("id", None)


def crlf(nb, rng):
    for each in nb["cells"]:
        each["source"] = "".join(each["source"]).replace("\n", "\r\n").splitlines(keepends=True)


DAMAGE = [helpers, magics, scratch, trailing_scratch, output, duplicate, stub_pasted_last]
DAMAGE += [delete, reorder, split, to_markdown, colab, crlf]


def upload(nb, name="svm.ipynb", encoding="utf-8"):
    return Upload("s", {name: json.dumps(nb, ensure_ascii=False).encode(encoding)})


def answers_of(nb):
    answers = read_submission(upload(nb), builtin().template).layout.answers
    return {id: "\n".join(part.source for part in parts) for id, parts in answers.items() if parts}


def assert_whole(grader, kinds, seed, **saving):
    nb, rng = notebook(answers=ANSWERS), random.Random(seed)
    for damage in DAMAGE:
        if damage in kinds:
            damage(nb, rng)
    result, _ = grader.grade(upload(nb, **saving))
    assert result.score == result.max_score, [result.error, *(check.message for check in result.checks)]
    found = answers_of(nb)
    assert all(text in found[id] for id, text in ANSWERS.items())
    return result


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_kind_alone(grader, damage):
    for seed in range(40 if damage is split else 2):
        result = assert_whole(grader, {damage}, seed)
        if damage in (duplicate, stub_pasted_last, split, to_markdown, colab):
            assert result.notes


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.sets(st.sampled_from(DAMAGE)),
    st.integers(0, 10**6),
    st.sampled_from(["svm.ipynb", "svm (1).ipynb", "work/課題/SVM.IPYNB", "svm.ipynb.json"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_random_combinations(grader, kinds, seed, name, encoding):
    assert_whole(grader, kinds, seed, name=name, encoding=encoding)


def test_a_clean_notebook_needs_no_repair(grader):
    assert assert_whole(grader, set(), 0).notes == ()


def test_a_definition_in_markdown_counts_only_if_there_is_no_other(grader):
    nb = notebook({"predict": reference("predict").replace("argmax", "argmin")})
    nb["cells"].append(markdown(f"I first tried\n```python\n{reference('predict')}\n```"))
    result, _ = grader.grade(upload(nb))
    assert [check.id for check in result.checks if check.status != "passed"] == ["predict"]


def test_an_alias_is_followed(grader):
    mine = reference("predict").replace("def predict", "def mine")
    nb = notebook({"predict": cell(notebook(solved=False), "predict_code")["source"]})
    nb["cells"] += [code(mine), code("predict = mine")]
    assert grader.grade(upload(nb))[0].score == 20


def test_untouched_questions_have_no_answer():
    nb = notebook(answers={})
    colab(nb, random.Random(0))
    assert answers_of(nb) == {}


@pytest.mark.parametrize("where", ["new cell", "question", "code cell", "after the stub's text"])
def test_an_answer_is_found_where_students_type_it(where):
    nb = notebook(answers={})
    place = nb["cells"].index(cell(nb, "kinks"))
    colab(nb, random.Random(0))
    if where == "new cell":
        nb["cells"].insert(place + 1, markdown("It crosses one."))
    elif where == "question":
        nb["cells"][place - 1]["source"] = "".join(nb["cells"][place - 1]["source"]) + "\n\nIt crosses one."
    elif where == "code cell":
        nb["cells"][place] = code("It crosses one.")
    else:
        nb["cells"][place]["source"] = "YOUR ANSWER HERE\n\nIt crosses one."
    assert answers_of(nb) == {"kinks": "It crosses one."}


def test_an_answer_that_cannot_be_placed_awaits_a_person():
    nb = notebook(answers={})
    nb["cells"].remove(cell(nb, "kinks"))
    nb["cells"].insert(0, markdown("It crosses one."))
    assert list(answers_of(nb)) == ["kinks"]
