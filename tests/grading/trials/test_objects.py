"""Scenarios work with classes, caches, keywords, tables and files, alike in practice and in the grade."""

import pytest
from grading.exercise import exercise, verdicts

SOLUTION = """
    from collections import namedtuple

    import numpy as np
    import pandas as pd

    Cache = namedtuple("Cache", "x w")


    class Stack:
        def __init__(self, limit=3):
            self.items, self.limit, self.params = [], limit, {"scale": 1}

        def push(self, item):
            self.items = [*self.items, item][-self.limit :]

        def pop(self):
            return self.items.pop() * self.params["scale"]

        def history(self):
            return list(self.items)

        def __len__(self):
            return len(self.items)

        def __iter__(self):
            yield from self.items


    def forward(x, w):
        return x @ w, Cache(x, w)


    def backward(dout, cache):
        return {"dx": dout @ cache.w.T, "dw": cache.x.T @ dout}


    def step(params, grads, *, rate):
        params["W"] = params["W"] - rate * grads["W"]


    def totals(path, by):
        return pd.read_csv(path).groupby(by).sum(numeric_only=True)


    def words(text):
        return set(text.split()), text.upper(), 10**40
"""
CHECKS = '''
    @check("stack")
    def stack(trial):
        """Last in, first out"""
        stack = trial.code.Stack(limit=4)
        for item in trial.rng.integers(1, 99, 6):
            stack.push(item)
        yield "length", len(stack)
        stack.params["scale"] = 7
        yield "top", stack.pop()
        stack.history().append(0)
        yield "items", list(stack)
        stack.items = []
        yield "error", trial.error(stack.pop)

    @check("forward")
    def forward(trial):
        out, _ = trial.code.forward(trial.rng.normal(size=(2, 3)), trial.rng.normal(size=(3, 4)))
        yield "out", out

    @check("backward", needs="forward")
    def backward(trial):
        _, cache = trial.code.forward(trial.rng.normal(size=(2, 3)), trial.rng.normal(size=(3, 4)))
        grads = trial.code.backward(trial.rng.normal(size=(2, 4)), cache)
        yield "dx", grads["dx"]
        yield "grads", grads

    @check("step")
    def step(trial):
        params = {"W": trial.rng.normal(size=3)}
        trial.code.step(params, {"W": trial.rng.normal(size=3)}, rate=0.3)
        yield "params", params
        trial.unchanged()

    @check("totals")
    def totals(trial):
        yield "totals", trial.code.totals(trial.file("sales.csv"), by="shop")

    @check("words")
    def words(trial):
        yield "result", trial.code.words(" ".join(trial.rng.choice(["to", "be", "or"], 200)) + " end")

    TASKS = [Task("Stack", [stack])] + [Task(c.id, [c]) for c in (forward, backward, step, totals, words)]
'''
SALES = "shop,item,count\nnorth,tea,3\nsouth,tea,4\nnorth,rice,5\n"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    with exercise(tmp_path_factory.mktemp("objects"), SOLUTION, CHECKS, files={"sales.csv": SALES}) as made:
        yield made


@pytest.mark.parametrize(
    "edits",
    [
        [],
        ["Cache(x, w) => lambda: (x, w)", "cache.w => cache()[1]", "cache.x => cache()[0]"],
        [
            "Cache(x, w) => {'x': x, 'w': np.matrix(w)}",
            "cache.w.T => cache['w'].T.A",
            "cache.x => cache['x']",
        ],
        [
            "return self.items.pop() => if not self.items: raise type('Empty', (IndexError,), {})\n        "
            "return self.items.pop()"
        ],
        ['params["W"] = params["W"] - => params["W"] -='],
        ["return x @ w => return (x @ w).astype(np.float32).tolist()"],
    ],
    ids=[
        "the solution",
        "a closure for a cache",
        "a matrix in the cache",
        "a subclass",
        "in place",
        "a list",
    ],
)
def test_right_code_passes(work, edits):
    assert verdicts(work.both(*edits)) == {}


@pytest.mark.parametrize(
    ("edit", "id", "mistakes", "words"),
    [
        ("self.items.pop() => self.items.pop(0)", "stack", set(), "stack.push("),
        (' * self.params["scale"] => ', "stack", set(), "`top`"),
        (
            "return self.items.pop() => return self.items and self.items.pop()",
            "stack",
            {"wrong-return"},
            "IndexError",
        ),
        ("list(self.items) => self.items", "stack", {"wrong-return"}, "history_result = ["),
        ("def __len__ => def size", "stack", {"exception"}, "has no len()"),
        ("yield from self.items => while True: yield 1", "stack", {"time-limit"}, "never ends"),
        ('"dx": => "dX":', "backward", {"wrong-return"}, "no key 'dx'"),
        ("cache.x.T @ dout => dout.T @ cache.x", "backward", {"result-transposed"}, "grads['dw']"),
        ("cache.x.T @ dout => cache.x.T @ dout / 2", "backward", {"scale"}, "0.5 times"),
        ("dout @ cache => -dout @ cache", "backward", {"sign"}, "backward(\n"),
        ('    params["W"] = =>     W =', "step", set(), "params['W']"),
        (' * grads["W"] =>  * grads.pop("W")', "step", {"mutates-input"}, "`grads`"),
        (".sum( => .mean(", "totals", set(), "north"),
        ("text.upper() => text.upper()[:-1] + 'd'", "words", set(), "result[1]"),
        ("10**40 => 10**40 + 1", "words", set(), "result[2]"),
        ("set(text.split()) => set(text.split()[:-1])", "words", set(), "end"),
    ],
)
def test_wrong_code_is_told_what_differs(work, edit, id, mistakes, words):
    checks = work.both(edit)
    assert verdicts(checks) == {id: ("failed", 0, mistakes)}
    assert words in checks[id].message


def test_a_failure_shows_the_calls_that_led_to_it(work):
    calls = work.grade("self.items.pop() => self.items.pop(0)")["stack"].evidence.split("\n\n")[0].split("\n")
    assert calls[0] == "stack = Stack(limit=4)"
    assert calls[-2:] == ["stack.params = {'scale': 7}", "stack.pop()"]


def test_a_check_that_leans_on_a_wrong_function_is_blocked(work):
    assert verdicts(work.both("return x @ w => return x @ w + 1")) == {
        "forward": ("failed", 0, set()),
        "backward": ("blocked", 0, set()),
    }


def test_a_result_of_another_form_is_the_students_failure_and_not_the_graders(work):
    checks = work.both("return x @ w, Cache(x, w) => return None")
    assert verdicts(checks)["forward"] == ("failed", 0, {"wrong-return"})
    assert "None, from `forward`" in checks["forward"].message


def test_an_object_that_equals_everything_passes_nothing(work):
    anything = "type('Anything', (), {'__eq__': lambda *_: True, '__sub__': lambda *_: 0})()"
    assert verdicts(work.both(f"return x @ w => return {anything}"))["forward"][0] == "failed"


def test_data_that_the_code_keeps_in_a_variable_is_not_blamed_for_another_mistake(work):
    edits = (
        "def totals => SALES = pd.read_csv('sales.csv')\ndef totals",
        "pd.read_csv(path) => SALES",
        ".sum( => .max(",
    )
    assert verdicts(work.both(*edits)) == {"totals": ("failed", 0, set())}


def test_zeros_are_no_attempt(work):
    assert verdicts(work.both("return x @ w => return np.zeros((2, 4))"))["forward"][0] == "not-attempted"


def test_practice_keeps_its_numbers_under_a_numpy_that_draws_others(work, monkeypatch):
    monkeypatch.setattr("autograder.grading.trials.draws.zlib.crc32", lambda text: 1)
    assert verdicts(work.practice()) == {}
