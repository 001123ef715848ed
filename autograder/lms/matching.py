"""Finds whose submission belongs on each row of a roster. Where the facts leave a doubt, it says why."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.course.store.standings import Class
from autograder.errors import UsageError
from autograder.lms.receipts import Receipt
from autograder.lms.records import Label, Roster, Row, System


@dataclass(frozen=True)
class Owner:
    """A student or a group in nbgrader. `label` is their upload's, if the work came from this LMS."""

    student: str
    label: Label | None = None


@dataclass
class Matching:
    """Whose work belongs on each row of a roster.

    `owners` and `disputed` go by line number. `unmatched` says why a submission has no row. `grouped` says
    that the assignment is handed in by groups.
    """

    grouped: bool
    owners: dict[int, Owner] = field(default_factory=dict)
    disputed: dict[int, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)


def match(
    system: System,
    roster: Roster,
    group: Class,
    receipts: Mapping[str, Receipt],
    chosen: Mapping[str, Sequence[str]],
) -> Matching:
    """Match the class's submissions to the roster's rows.

    `chosen` has the rows' ids that the instructor gives for a student, and outranks all else.

    An upload needs a row with its number and its name, or rows with its group's name. Work that came another
    way needs the student's `lms_user_id`, or else their login.
    """
    if unknown := chosen.keys() - group.standings.keys():
        raise UsageError(f"--match: {min(unknown)!r} has no folder in submitted/")
    index, matching = _Index(system, roster), Matching(grouped=roster.grouped)
    labels = {s: r.labels(system) for s, r in receipts.items() if r.lms == system.NAME and not r.anonymous}
    # Each maps a line to those who claim it. A line goes by the first that has it.
    claims: list[dict[int, list[Owner]]] = [defaultdict(list) for _ in range(4)]
    by_choice, present_by_id, present_by_login, removed = claims
    for student, standing in group.standings.items():
        by_id, by_login = (removed, removed) if standing.gone else (present_by_id, present_by_login)
        person = group.people.get(student)
        if student in chosen:
            _claim(by_choice, index.chosen_rows(chosen[student]), _chosen_owner(student, labels, chosen))
            matching.grouped |= student in labels and len(set(chosen[student])) > 1
        elif student in receipts:
            fits = list(index.fits(labels.get(student, [])))
            if len(fits) == 1:
                label, rows, as_group = fits[0]
                _claim(by_id, rows, Owner(student, label))
                matching.grouped |= as_group
        else:
            if person and person.lms_user_id and system.LASTING_IDS:
                _claim(by_id, index.numbered(person.lms_user_id), Owner(student))
            _claim(by_login, index.with_login(student, person.email if person else None), Owner(student))

    placed = set()
    for row in roster.rows:
        line = row.line.number
        owners = next((claim[line] for claim in claims if line in claim), [])
        placed |= {owner.student for owner in owners}
        if len(owners) == 1:
            matching.owners[line] = owners[0]
        elif owners:
            students = " and ".join(owner.student for owner in owners)
            matching.disputed[line] = f"the work of {students} fits; choose with --match STUDENT={row.id}"
    for student in sorted(group.standings.keys() - placed):
        cause = index.explain(labels[student][0]) if labels.get(student) else ""
        matching.unmatched.append(f"{student}: {cause}" if cause else student)
    return matching


def _claim(claims: dict[int, list[Owner]], rows: list[Row], owner: Owner) -> None:
    """Add the owner to those who claim each of these rows."""
    for line in {row.line.number for row in rows}:
        if owner not in claims[line]:
            claims[line].append(owner)


def _chosen_owner(
    student: str, labels: Mapping[str, list[Label]], chosen: Mapping[str, Sequence[str]]
) -> Owner:
    """The student, with the reading of their upload that has one of the chosen ids, or else the first."""
    readings = labels.get(student, [])
    return Owner(student, min(readings, key=lambda label: label.id not in chosen[student], default=None))


class _Index:
    """A roster's rows by number, by group and by login."""

    def __init__(self, system: System, roster: Roster) -> None:
        self._system = system
        self._by_id: dict[str, list[Row]] = defaultdict(list)
        self._by_group: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        self._by_login: dict[str, list[Row]] = {}
        uses = Counter(login for row in roster.rows for login in set(map(str.casefold, row.logins)))
        for row in roster.rows:
            self._by_id[row.id.lstrip("0")].append(row)
            for name in set(row.groups):
                self._by_group[system.group_key(name)][name].append(row)
            # A value on several lines, such as a department, is nobody's login.
            self._by_login |= {login: [row] for login in map(str.casefold, row.logins) if uses[login] == 1}

    def numbered(self, id: str) -> list[Row]:
        """The rows with this id, whatever its leading zeros."""
        return self._by_id.get(id.lstrip("0"), []) if id.lstrip("0") else []

    def with_login(self, *logins: str | None) -> list[Row]:
        """The rows that alone have one of these logins."""
        return [row for login in logins if login for row in self._by_login.get(login.casefold(), [])]

    def chosen_rows(self, ids: Sequence[str]) -> list[Row]:
        """The rows with the ids given to --match. Raises UsageError for an unknown id."""
        if unknown := [id for id in ids if not self.numbered(id)]:
            raise UsageError(f"--match: the roster has no row with the id {unknown[0]!r}")
        return [row for id in ids for row in self.numbered(id)]

    def fits(self, labels: list[Label]) -> Iterator[tuple[Label, list[Row], bool]]:
        """Each reading of an upload that the roster bears out, its rows, and whether they are a group."""
        for label in labels:
            groups = self._groups(label)
            if len(groups) == 1:
                yield label, groups[0], True
            elif rows := [row for row in self.numbered(label.id) if self._system.is_named(row, label.name)]:
                yield label, rows, False

    def explain(self, label: Label) -> str:
        """Why no row was found for an upload."""
        if len(self._groups(label)) > 1:
            return f"uploaded as {label.name!r}, which is how the download spells several groups"
        if rows := self.numbered(label.id):
            cause = f"uploaded as {label.name!r}, but the roster's number {label.id} is {rows[0].name!r}"
        else:
            cause = f"uploaded as {label.name!r}, and the roster has no number {label.id}"
        return f"{cause}, and no group of that name fits" if self._by_group else cause

    def _groups(self, label: Label) -> list[list[Row]]:
        """The members of each group that the upload may be from."""
        groups = list(self._by_group.get(self._system.group_key(label.name), {}).values())
        if self._system.LASTING_IDS:
            return [rows for rows in groups if any(row in rows for row in self.numbered(label.id))]
        return groups
