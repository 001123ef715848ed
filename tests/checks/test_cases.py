"""The example submissions, the reference and the stubs, on many draws of the problems."""

import csv
import json
from contextlib import closing

import pytest
from checks.students import FUNCTIONS, Judges, failures, reseeded
from support import CASES, notebook, reference

with (CASES / "expected.tsv").open(encoding="utf-8") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    judges = Judges.with_rubric(tmp_path_factory.mktemp("timed"))
    with closing(judges.grader):
        yield judges


def assert_as_listed(row, checks):
    found = failures(checks)
    mistakes = set().union(*found.values())
    fails, listed = (set(filter(None, (row[key] or "").split(","))) for key in ("fails", "mistakes"))
    if fails == {"any"}:
        assert listed <= mistakes
        return
    assert (set(found), mistakes) == (fails, listed)
    for check in checks:
        blocked = check.id.endswith("speed") and fails & {"loss", "gradient"}
        assert check.status in (("blocked",) if blocked else ("passed", "failed"))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_case_gets_just_its_listed_verdicts(row, judges, timed):
    source = (CASES / row["file"]).read_text("utf-8")
    assert_as_listed(row, timed.official(source))
    if row["mistakes"] != "too-slow":
        if "a_package_nobody_has" not in source:  # in a notebook, that cell fails before any check
            assert_as_listed(row, judges.practice(source))
        for seed in range(3):
            assert_as_listed(row, judges.official(reseeded(source, seed)))


def test_every_case_is_listed():
    assert {row["file"] for row in ROWS} == {file.name for file in CASES.glob("*.py")}


def test_the_reference_earns_every_point_on_200_seeds(judges):
    sources = [reference(name) for name in FUNCTIONS]
    for seed in range(200):
        text = "\n".join(source.replace('"""', f'"""{seed} ', 1) for source in sources)
        assert text.count(f'"""{seed} ') == len(FUNCTIONS)
        result = judges.grade(text)
        assert result.score == result.max_score, (seed, failures(result.checks))


def test_the_stubs_earn_nothing_on_200_seeds(judges):
    stubs = json.dumps(notebook(solved=False))
    for seed in range(200):
        result = judges.grade(stubs.replace("# TODO", f"# TODO {seed}"), "svm.ipynb")
        assert result.score == 0
        assert {check.status for check in result.checks} == {"not-attempted"}
