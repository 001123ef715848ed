"""Explains the failures that any function can have: exceptions, missing helpers and notebook variables."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from autograder.grading.checks import Mistake, NotAttempted, Raised, Wrong
from autograder.grading.mistakes.causes import cause_of
from autograder.grading.rubric import Rubric
from autograder.grading.trials.trial import Trial
from autograder.runner.child.calling import Outcome
from autograder.runner.session import Stopped

# What Python 3 says of Python 2's code, and what to write in its place.
_PYTHON_2 = {
    r"Missing parentheses in call to": "Put parentheses around what you print.",
    r"TabError": "Indent with spaces only.",
    r"name 'xrange' is not": "Write `range` for `xrange`.",
    r"name '(unicode|basestring)' is not": "Write `str` for that type.",
    r"name 'long' is not": "Write `int` for `long`.",
    r"name 'reduce' is not": "Import `reduce` from `functools`.",
    r"no attribute '(iteritems|itervalues|iterkeys)'": "Write `items`, `values` or `keys`, without `iter`.",
    r"no attribute 'has_key'": "Write `key in table`.",
    r"multiple exception types must be": "Write `except Error as error`.",
}
_NO_GPU = re.compile(r"not compiled with CUDA|no NVIDIA driver|No CUDA GPUs|not linked with support for mps")

_DID_NOT_RUN = "These lines did not run in the grader:\n"
_SIZE_ERRORS = "ValueError", "IndexError", "RuntimeError"


@dataclass(frozen=True)
class FileContext:
    """What is known of the file around a function.

    `variables` are the names that it assigns. `skipped` quotes the statements that raised an exception
    and that the function may need. `lost` says why a name was never bound, where that is the whole cause.
    `failed` quotes, by name, the line at which the statement that was to bind it raised an exception.
    Of those names, `assigned` come from plain assignments: they are helpers only if they are called.
    """

    variables: Collection[str] = ()
    skipped: Sequence[str] = ()
    lost: Mapping[str, Wrong] = field(default_factory=dict)
    failed: Mapping[str, str] = field(default_factory=dict)
    assigned: Collection[str] = ()


def syntax_error(quote: str) -> Wrong:
    """The failure of code that does not parse. `quote` is the place and Python's message."""
    unparsable = Mistake("syntax-error", "Python cannot read this function, or a helper of it.")
    return Wrong(_python_2(quote) or unparsable, evidence=quote)


def in_context(wrong: Wrong, trial: Trial, context: FileContext) -> Wrong:
    """The failure, with the meaning of its exception and any notebook variable that may be behind it."""
    if isinstance(wrong, Raised) and wrong.outcome.error == "NameError":
        for name, cause in context.lost.items():
            if wrong.outcome.detail.startswith(f"name '{name}' is not defined"):
                return cause
        for name, line in context.failed.items():
            is_helper = name not in context.assigned or f"{name}(" in wrong.evidence
            if is_helper and wrong.outcome.detail.startswith(f"name '{name}' is not defined"):
                text = f"`{name}` was never defined, because the statement that defines it failed."
                return Wrong(Mistake("exception", text), evidence=f"{wrong.evidence}\n\n{_DID_NOT_RUN}{line}")
    mistakes, evidence = list(wrong.mistakes), wrong.evidence
    variables = list(_notebook_variables(trial, context.variables, wrong))
    if isinstance(wrong, Raised):
        mistakes = variables or mistakes or [_exception(wrong.outcome, trial.rubric)]
        if wrong.outcome.error == "NameError" and context.skipped and not variables:
            evidence += f"\n\n{_DID_NOT_RUN}" + "\n".join(context.skipped[:5])
    else:
        mistakes += variables
    return Wrong(*mistakes, evidence=evidence, picture=wrong.picture)


def _notebook_variables(trial: Trial, variables: Collection[str], wrong: Wrong) -> Iterator[Mistake]:
    """The mistake of reading a notebook variable, if the function reads one that could cause this."""
    ids = {mistake.id for mistake in wrong.mistakes} - {""}
    kinds = {kind for mistake in wrong.mistakes for kind in mistake.variables}
    if isinstance(wrong, Raised) and wrong.outcome.error == "NameError":
        kinds = {"missing"}
    elif trial.check.is_scenario:  # its exercise may well keep data in a variable
        return
    elif not ids and (not isinstance(wrong, Raised) or wrong.outcome.error in _SIZE_ERRORS):
        kinds = {"array", "count"} if isinstance(wrong, Raised) else {"array"}
    elif "wrong-return" in ids:
        kinds.add("array")
    if not kinds:
        return
    with suppress(Stopped):
        outside = trial.function.inspect().outside
        names = [name for name, kind in outside.items() if kind in kinds]
        # A missing name that the notebook never assigns is a misspelling, which the traceback explains.
        names = [name for name in names if outside[name] != "missing" or name in variables]
        if names:
            yield Mistake(
                "notebook-variable",
                f"Your function reads the notebook variable {', '.join(f'`{name}`' for name in names[:5])}. "
                "It is called with other data than the notebook's, so take everything from its arguments.",
            )


def _exception(outcome: Outcome, rubric: Rubric) -> Mistake:
    """The mistake that an exception shows."""
    if outcome.error == "MemoryError" or "can't allocate memory" in outcome.detail:
        return Mistake(
            "memory-limit", f"Your function asked for more than {rubric.limits.memory_mb} MB of memory."
        )
    if outcome.error == "SystemExit":
        return Mistake("exit", "Your function tried to end the Python process instead of returning.")
    if outcome.error == "PermissionError":
        return Mistake(
            "forbidden", "Your function reached for a file, process or network that grading closes off."
        )
    raised = f"Your function raised {outcome.error[:100]}."
    if _NO_GPU.search(outcome.detail):
        advice = "Make each new tensor on an argument's device, as with `device=W.device`."
        return Mistake("exception", f"{raised} The grader has no GPU. {advice}")
    cause = cause_of(outcome) or Mistake("exception", "")
    return _python_2(outcome.detail) or Mistake(cause.id, f"{raised} {cause.text}")


def dropped_result(untouched: NotAttempted, trial: Trial) -> Wrong | None:
    """The failure of code that gives no result, if it does work something out and so is no stub."""
    with suppress(Stopped):
        if lines := trial.function.inspect().frames:
            text = f"{untouched} The line below works something out that no other line uses."
            return Wrong(Mistake("result-dropped", text), evidence=lines[0])
    return None


def _python_2(text: str) -> Mistake | None:
    """The mistake of writing Python 2, if an error's text shows it."""
    for sign, advice in _PYTHON_2.items():
        if re.search(sign, text):
            return Mistake("python-2", f"This is Python 2, and the course runs on Python 3. {advice}")
    return None
