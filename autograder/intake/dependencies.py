"""Which statements a function may depend on, as far as their text shows.

This only guides effort: which statements get most time, and when a second look is worth it. What a
function really is comes from running the cells.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from autograder.intake.statements import DEFINITIONS, IMPORTS, Statement


class Dependencies:
    """An index of statements by the names that each may bind or change. "*" stands for any name."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = statements
        modules = {name for each in statements if each.kind in IMPORTS for name in each.binds}
        assigns = {name: each.sets_globals for each in statements if each.sets_globals for name in each.binds}
        self._numbers: dict[str, list[int]] = defaultdict(list)
        for number, statement in enumerate(statements):
            names = set(statement.binds)
            if statement.kind not in (*DEFINITIONS, *IMPORTS):
                # np.random.seed(0) and plt.plot(...) change nothing that a function could need.
                names |= statement.changes - modules if statement.may_be_slow else statement.changes
                for function in assigns.keys() & statement.reads:  # calling one sets its `global` names
                    names |= assigns[function]
                if statement.source.startswith(("get_ipython(", "exec(")):
                    names.add("*")
            for name in names:
                self._numbers[name].append(number)

    def setters(self, name: str) -> list[int]:
        """The numbers of the statements that may bind or change a name."""
        return self._numbers.get(name, [])

    def needed_by(self, names: Iterable[str]) -> set[int]:
        """The numbers of the statements that set these names, or a name that those read, and so on."""
        waiting = [*names, "*"]
        seen, numbers = set(waiting), set()
        for name in waiting:
            for number in self.setters(name):
                if number not in numbers:
                    numbers.add(number)
                    waiting += self._statements[number].reads - seen
                    seen |= self._statements[number].reads
        return numbers

    def in_use(self, functions: Iterable[str], *, among: Iterable[int]) -> set[int]:
        """The numbers of the statements whose code may run, if those `among` them and these functions do.

        That leaves out a `def` that nothing names.
        """
        running = {number for number in among if not self._statements[number].source.startswith("def ")}
        read = {name for number in running for name in self._statements[number].reads}
        return running | self.needed_by({*functions, *read})
