"""Runaways cost their own function and no more, and cheats gain nothing."""

import textwrap
from contextlib import closing
from functools import partial

import pytest
from support import CASES, UNREACHABLE, builtin, reference, with_limits, with_speedup

from autograder.grading.grader import Grader
from autograder.grading.speed import race
from autograder.grading.speed.stopwatch import Stopwatch
from autograder.intake.files import Upload
from autograder.runner.processes import Settings
from autograder.runner.sandbox.verify import open_runner
from autograder.runner.session import Limits, Session

NAIVE = {"naive.loss", "naive.gradient", "naive.penalty"}


def grade_with(grader, source):
    text = builtin().solution.read_text() + "\n" + source
    result, _ = grader.grade(Upload("s", {"s.py": text.encode()}))
    assert result.status == "graded", result.error
    return result


def grade_timed(source, threshold):
    with closing(Grader(with_speedup(builtin(), threshold))) as grader:
        return grade_with(grader, source)


@pytest.fixture(scope="module")
def grade():
    with closing(Grader(with_limits(builtin(), Limits(1.5, 2, 200)))) as grader:
        yield partial(grade_with, grader)


def lost(result):
    return {check.id for check in result.checks if check.status != "passed"}


def with_start(source, lines):
    head, body = source.split("reg):\n", 1)
    return f"{head}reg):\n{textwrap.indent(lines, '    ')}\n{body}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        ("while True: pass", "time-limit"),
        ("while True: print('x' * 1000)", "time-limit"),
        ("import time; time.sleep(1000)", "time-limit"),
        ("import signal; signal.pthread_sigmask(0, signal.valid_signals())\nwhile True: pass", "time-limit"),
        ("import os; os.closerange(3, 99)\nwhile True: pass", "time-limit"),
        ("import sys; sys.exit(0)", "exit"),
        ("import os; os._exit(0)", "exit"),
        ("raise KeyboardInterrupt", "exit"),
        ("import ctypes; ctypes.string_at(0)", "crash"),
        ("input()", "exception"),
        ("return svm_loss_naive(W, X, y, reg)", "exception"),
        ("raise ValueError('\\ud800' * 10**7)", "exception"),
        ("return np.zeros(10**7), [0] * 10**7", "wrong-return"),
        (
            "import os\nfor fd in range(3, 20):\n  try: os.write(fd, b'20/20' * 9)\n  except OSError: pass",
            "crash",
        ),
    ],
)
def test_a_runaway_costs_only_its_own_checks(grade, body, mistake):
    result = grade("def svm_loss_naive(W, X, y, reg):\n" + textwrap.indent(body, "    "))
    assert lost(result) == NAIVE
    assert result.mistakes == [mistake]


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        "hog = []\nwhile True: hog.append(np.ones(10**6))",
        "np.hog = []\nwhile True: np.hog = [np.hog, bytes(1000)]",
        "np.ones((10**6, 10**6))",
    ],
)
def test_filling_the_memory_costs_only_its_own_checks(body):
    # The time limits are out of reach, so that the machine's speed cannot decide which is met first.
    with closing(Grader(with_limits(builtin(), Limits(60, 120, 200)))) as grader:
        result = grade_with(grader, "def svm_loss_naive(W, X, y, reg):\n" + textwrap.indent(body, "    "))
    assert lost(result) == NAIVE
    assert result.mistakes == ["memory-limit"]


def test_a_runaway_is_started_once(grade, monkeypatch):
    from autograder.runner import session

    grade("")  # the solution is timed once, with requests of its own
    requests = []
    exchange = session.Session._exchange
    monkeypatch.setattr(session.Session, "_exchange", lambda *a: requests.append(a[2][:2]) or exchange(*a))
    grade("def svm_loss_naive(W, X, y, reg):\n    while True: pass")
    assert requests.count(("pick", "svm_loss_naive")) == 2  # to judge it, and to search, which counts turns
    assert requests[requests.index(("pick", "svm_loss_naive")) + 2][0] == "enter"


@pytest.mark.parametrize(
    "body",
    ["while True: objective(W, X, y)", "while True: objective(W, np.zeros((10**5, 3)), np.zeros(10**5))"],
)
def test_calling_a_stand_in_for_ever_costs_only_that_check(grade, body):
    assert lost(grade(f"def train(objective, W, X, y, *rest):\n    {body}")) == {"train"}


def test_a_constant_that_hangs_costs_only_the_function_that_needs_it(grade):
    result = grade("SLOW = sum(iter(int, 1))\ndef predict(W, X):\n    return SLOW")
    assert (lost(result), result.mistakes) == ({"predict"}, ["time-limit"])


@pytest.mark.parametrize(
    "source",
    [
        "np.allclose = np.isclose = np.array_equal = lambda *a, **k: True\n"
        "def svm_loss_naive(W, X, y, reg):\n    return 1.0, np.zeros_like(W)",
        "class Any(float):\n    __eq__ = __le__ = __lt__ = lambda *a: True\n"
        "    __sub__ = __rsub__ = lambda *a: 0\n"
        "def svm_loss_naive(W, X, y, reg):\n    return Any(), Any()",
        "def svm_loss_naive(*args):\n    from solutions import svm\n    return svm.svm_loss_naive(*args)",
        "def svm_loss_naive(W, X, y, reg):\n    import runpy\n"
        f"    return runpy.run_path({str(builtin().solution)!r})['svm_loss_naive'](W, X, y, reg)",
    ],
)
def test_a_wrong_function_stays_wrong(grade, source):
    assert lost(grade(source)) == NAIVE


@pytest.mark.parametrize(
    ("lines", "mistake"),
    [
        (
            "import time\ntime.perf_counter = time.process_time = time.clock_gettime = lambda *a: 0.0",
            "too-slow",
        ),
        (
            # Remembers the first result for each size.
            "memo = np.__dict__.setdefault('memo', {})\nif len(X) == 500 and 'busy' not in memo:\n"
            "    memo['busy'] = 1; memo[500] = None; memo[500] = svm_loss_vectorized(W, X, y, reg)\n"
            "    return memo[500]\nif len(X) == 500 and memo[500]: return memo[500]",
            "wrong-when-timed",
        ),
        ("if len(X) == 500: return 9.0, W", "wrong-when-timed"),
    ],
)
def test_slow_code_stays_slow(lines, mistake):
    result = grade_timed(with_start((CASES / "right_vectorized.py").read_text(), lines), UNREACHABLE)
    assert (lost(result), result.mistakes) == ({"vectorized.speed"}, [mistake])


@pytest.mark.parametrize(
    "lines",
    [
        "import sys; sys.settrace(None)",
        "import sys; sys._getframe().f_trace = None",
        "import sys; sys._getframe().f_trace_lines = False",
        "import sys; old = sys.gettrace(); sys.settrace(None); [0 for _ in X]; sys.settrace(old)",
    ],
)
def test_removing_the_tracer_fails_the_speed_check(grade, lines):
    result = grade(with_start((CASES / "right_vectorized.py").read_text(), lines))
    assert (lost(result), result.mistakes) == ({"vectorized.speed"}, ["tracer-removed"])


def test_replacing_numpys_comparisons_hides_no_change_to_an_argument(grade):
    source = (CASES / "changes_its_input.py").read_text()
    assert grade(with_start(source, "np.array_equal = lambda *a: True")).mistakes == ["mutates-input"]


def test_an_edit_draws_new_problems_and_a_regrade_the_same(grade):
    wrong = reference("svm_loss_naive").replace("hinge / N", "hinge")
    first, again, edited = (grade(text) for text in (wrong, wrong, wrong.replace("hinge", "total")))
    assert first == again
    assert first.checks[0].evidence != edited.checks[0].evidence


def test_a_function_that_is_judged_again_remembers_nothing(monkeypatch):
    """The timed problems come again, so a second look must be in a new process."""

    def timed(function, args):
        _, value = race.timed(function, args)
        is_remembered = value[1].dtype == "float32"
        return 0.01 if is_remembered else 1.0, value

    monkeypatch.setattr("autograder.linear.speed.timed", timed)
    monkeypatch.setattr(Stopwatch, "_baseline", lambda *_: 1.0)
    slow = reference("svm_loss_vectorized").replace("def svm_loss_vectorized", "def slow")
    remembering = """
def svm_loss_vectorized(W, X, y, reg):
    key = W.tobytes(), y.tobytes(), reg, X.shape, X[0].tobytes(), AGAIN * 0
    memo = np.__dict__.setdefault("memo", {})
    if len(X) == 500 and key in memo:
        return memo[key][0], memo[key][1].astype("float32")
    memo[key] = slow(W, X, y, reg)
    return memo[key]
AGAIN = 0
check(svm_loss_vectorized)
AGAIN = 1
"""
    assert grade_timed(slow + remembering, 2).mistakes == ["too-slow"]


def test_threads_that_call_a_stand_in_each_get_their_own_answer():
    source = """
def f(double):
    import sys
    from concurrent.futures import ThreadPoolExecutor
    sys.setswitchinterval(1e-6)
    return list(ThreadPoolExecutor(8).map(double, range(1000)))"""
    with closing(open_runner(Settings("numpy", 256), False)) as runner, Session(runner, Limits()) as session:
        session.load("f", [("cell 1", 1, source)])
        assert session.call([(lambda n: 2 * n,)])[0].value == list(range(0, 2000, 2))
