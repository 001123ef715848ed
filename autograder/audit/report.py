"""Words an audit's findings, and keeps the author's list of those that are fine."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.audit.run import QUICK, Findings, Survivor, audit, can_audit
from autograder.files import write_whole
from autograder.grading.assignment import Assignment

SHOWN_PER_LINE = 2

_HEAD = """\
# Accepted by the author

`autograder audit` leaves out each finding whose id stands in backquotes here. Say why it is fine.
"""


def accepted_file(assignment: Assignment) -> Path:
    """The author's list of accepted findings.

    It is Markdown, since a change to any other file in solutions/ makes the grades out of date.
    """
    return assignment.reference_file.with_suffix(".audit.md")


def release_remark(assignment: Assignment) -> str:
    """What a quick audit finds, in a sentence, or "" if it finds nothing."""
    if not can_audit():
        return ""
    try:
        report = AuditReport.of(assignment, audit(assignment, QUICK))
    except Exception as error:  # it is advice, and the release has been made
        return f"The checks were not audited: {error}."
    found = [f"No check calls {name}." for name in report.uncalled]
    if report.wrong:
        functions = ", ".join(dict.fromkeys(survivor.mutant.edit.function for survivor in report.wrong))
        sample = f"{len(report.wrong)} of a sample of {report.findings.tried} small edits"
        found.append(f"Wrong versions of {functions} keep full marks: {sample} are survivors.")
    return " ".join([*found, f"See `autograder audit --assignment {assignment.name}`."]) if found else ""


@dataclass(frozen=True)
class AuditReport:
    """The findings, sorted. `wrong` and `uncalled` are those that the author has not accepted."""

    findings: Findings
    solution: str
    file: Path
    wrong: Sequence[Survivor]
    uncalled: Sequence[str]
    accepted: Sequence[Survivor]

    @classmethod
    def of(cls, assignment: Assignment, findings: Findings) -> AuditReport:
        """Sort the findings by their lines, and by whether the author has accepted them."""
        file = accepted_file(assignment)
        ids = set(re.findall(r"`([\w.]+)`", _read(file)))
        ordered = sorted(findings.survivors, key=lambda each: (each.mutant.edit.lines, each.mutant.edit.cost))
        wrong = [survivor for survivor in ordered if survivor.is_wrong]
        return cls(
            findings,
            solution=assignment.reference_file.relative_to(assignment.root).as_posix(),
            file=file,
            wrong=[survivor for survivor in wrong if survivor.mutant.id not in ids],
            uncalled=[name for name in findings.uncalled if name not in ids],
            accepted=[survivor for survivor in wrong if survivor.mutant.id in ids],
        )

    @property
    def has_holes(self) -> bool:
        """Whether any finding has not been accepted."""
        return bool(self.wrong or self.uncalled)

    def paragraphs(self, everything: bool = False) -> Iterator[str]:
        """A few survivors for each line of the solution, or with `everything` also all that are set aside."""
        if everything:
            for survivor in sorted(self.findings.survivors, key=lambda each: each.mutant.edit.lines):
                if not survivor.is_wrong:
                    yield self._describe(survivor, "set aside")
            yield from (self._describe(survivor, "accepted") for survivor in self.accepted)
        shown: Counter[tuple[int, ...]] = Counter()
        for survivor in self.wrong:
            shown[survivor.mutant.edit.lines] += 1
            if everything or shown[survivor.mutant.edit.lines] <= SHOWN_PER_LINE:
                yield self._describe(survivor, "survivor")
        hidden = sum(max(count - SHOWN_PER_LINE, 0) for count in shown.values())
        if hidden and not everything:
            yield f"Further survivors on the same lines: {hidden}. --all shows them."
        yield from (
            f"No check calls {name}, so any version of it keeps full marks." for name in self.uncalled
        )

    def counts(self) -> str:
        """A table of how many edits were caught, set aside, accepted or left."""
        findings = self.findings
        aside = [survivor for survivor in findings.survivors if not survivor.is_wrong]
        same = sum(survivor.difference is None for survivor in aside)
        rows = [
            (findings.tried, f"small edits of {self.solution}"),
            (findings.tried - len(findings.survivors), "caught: they lose points"),
            (same, f"set aside: they behave like the solution ({findings.inputs} inputs in all)"),
            (
                len(aside) - same,
                "set aside: they differ only at a kink or tie, by chance, or by a harmless abs",
            ),
            (len(self.accepted), f"accepted in solutions/{self.file.name}"),
            (len(self.wrong), "survivors: wrong, and they keep full marks"),
        ]
        return "\n".join(f"{count:>6}  {text}" for count, text in rows)

    def accept(self) -> None:
        """Add every finding to the author's list."""
        entries = [f"\n`{name}`\n" for name in self.uncalled]
        for survivor in self.wrong:
            diff = textwrap.indent("\n".join(survivor.mutant.changed_lines), "    ")
            entries.append(f"\n`{survivor.mutant.id}` in {survivor.mutant.edit.function}:\n\n{diff}\n")
        write_whole(self.file, "".join([_read(self.file) or _HEAD, *entries]).encode())

    def _describe(self, survivor: Survivor, verdict: str) -> str:
        mutant = survivor.mutant
        where = f"{self.solution}, line {mutant.edit.lines[0]}, in {mutant.edit.function}"
        head = f"{verdict} `{mutant.id}`: {where}"
        if survivor.is_lucky:
            head += " (full marks only on some seeds)"
        example = [textwrap.indent(survivor.difference.example, "    ")] if survivor.difference else []
        return "\n".join([head, *mutant.diff, *example])


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
