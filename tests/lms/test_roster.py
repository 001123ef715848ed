import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lms.examples import CANVAS, MOODLE, MOODLE_GERMAN

from autograder.errors import UsageError
from autograder.lms.export import read_roster, scale
from autograder.lms.table import DELIMITERS, CsvTable

quick = settings(derandomize=True, deadline=None)
TEXT = st.text(',;\t"\r\n a0例\ufeff', max_size=8)


def read(text, column=None):
    return read_roster(text.encode(), "assignment1", column)[2]


@quick
@given(st.binary() | st.lists(TEXT).map(lambda parts: "".join(parts).encode()), st.sampled_from(DELIMITERS))
def test_any_bytes_come_back_unchanged(data, delimiter):
    assert CsvTable(data, delimiter).to_bytes() == data


@quick
@given(
    st.lists(st.lists(TEXT, min_size=3, max_size=3), min_size=1, max_size=4),
    TEXT,
    st.sampled_from(DELIMITERS),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_writing_a_cell_agrees_with_pythons_csv(rows, value, delimiter, quoting):
    rows.insert(0, ["a", "b", "c"])
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    table = CsvTable(text.getvalue().encode(), delimiter)
    table.lines[-1].write(1, value)
    rows[-1][1] = value
    assert list(csv.reader(io.StringIO(table.to_bytes().decode(), newline=""), delimiter=delimiter)) == rows


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "Example course\n\n" + text.lstrip("\ufeff"),
        lambda text: text.replace("\r", "").replace("\n", "\r"),
        lambda text: text.replace("\n", "\n\n").rstrip(),
        lambda text: text.upper(),
    ],
    ids=["plain", "title", "cr", "blank lines", "capitals"],
)
@pytest.mark.parametrize(
    ("text", "ids", "shape"),
    [
        (CANVAS, ["1001", "1002", "1003"], (6, 50, ".", None)),
        (MOODLE, ["31", "32", "33"], (4, 100, ".", 9)),
        (MOODLE_GERMAN, ["31", "32", "33"], (4, 15, ",", 9)),
    ],
    ids=["canvas", "moodle", "german"],
)
def test_rosters_as_they_are_saved(text, ids, shape, change):
    roster = read(change(text))
    assert [row.id for row in roster.rows] == ids
    assert (roster.grade_column, roster.maximum, roster.decimal_mark, roster.comment_column) == shape


def test_a_windows_code_page_survives():
    data = MOODLE_GERMAN[1:].encode("cp1252", "replace")
    _, table, roster = read_roster(data, "assignment1")
    assert (roster.grade_column, table.to_bytes()) == (4, data)


def test_canvas_with_split_names():
    roster = read('LastName,FirstName,ID,Section,SVM (7)\nPoints Possible,,,,"1,000.50"\nExample,Zoë,11,A,\n')
    assert (roster.rows[0].id, roster.rows[0].name, roster.maximum) == ("11", "Example, Zoë", 1000.5)


def test_rosters_rearranged_in_a_spreadsheet():
    backwards = io.StringIO()
    csv.writer(backwards).writerows(row[::-1] for row in csv.reader(io.StringIO(MOODLE[1:])))
    roster = read(backwards.getvalue())
    assert (roster.rows[0].id, roster.grade_column, roster.maximum, roster.comment_column) == (
        "31",
        5,
        100,
        0,
    )
    assert read(MOODLE_GERMAN.replace("\r", ";Notiz\r")).comment_column == 9
    assert [row.id for row in read(CANVAS.replace("1001", "1001.0") + "Total\n").rows] == [
        "1001",
        "1002",
        "1003",
    ]


def test_a_blind_worksheet_without_comments():
    roster = read("ID,Status,Note,Maximum,Offen,Abgabe (Zeit),Note (Zeit)\nTeilnehmer/in7,x,9,9,Ja,-,-\n")
    assert (roster.rows[0].name, roster.grade_column, roster.comment_column) == ("Teilnehmer/in7", 2, None)


@pytest.mark.parametrize("column", ["Quiz (76)", "quiz"])
def test_choosing_a_column(column):
    roster = read(CANVAS, column)
    assert (roster.grade_column, roster.maximum) == (5, 5)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        (CANVAS.replace("Assignment 1", "SVM"), None, r"--column from: 'Quiz \(76\)', 'SVM \(77\)'$"),
        ("Student,ID,Section,Quiz (76)\nExample,11,A,4.5\n", None, "no single column"),
        (CANVAS, "Current Score", "no single column"),
        (CANVAS, "SIS User ID", "no single column"),
        (CANVAS.replace("50.00", "1.000"), None, "line 3: cannot tell which number '1.000'"),
        (CANVAS.replace('"例, 一"', "例, 一").replace("EX,,", "EX,,1"), None, "line 5 has more cells"),
        (CANVAS.replace('"例, 一"', "例, 一"), None, "line 5 has more cells"),
        (CANVAS.replace('一"', "一"), None, "line 5: a quotation mark"),
        (MOODLE.replace("100.00", '"Fail\nPass"'), None, "graded on a scale"),
        (CANVAS.encode("utf-16-le").decode("latin-1"), None, "CSV UTF-8"),
        ("name,mark\nExample,3\n", None, "not a roster from Canvas or Moodle"),
    ],
    ids=range(11),
)
def test_a_roster_that_cannot_be_filled_says_why(text, column, cause):
    with pytest.raises(UsageError, match=cause):
        read(text, column)


def test_scaling_rounds_half_up():
    assert [scale(1, 8, Decimal(1)), scale(2, 3, Decimal(100)), scale(2.675, 3, None)] == [
        Decimal(text) for text in ("0.13", "66.67", "2.68")
    ]


@pytest.mark.parametrize(
    ("maximum", "number", "mark"),
    [
        ("100.000", 100, "."),
        ('"100,000"', 100, ","),
        ("1.000", 1, "."),
        ("12.50000", 12.5, "."),
        ("1000", 1000, "."),
    ],
)
def test_moodles_maximum_has_any_number_of_decimals(maximum, number, mark):
    roster = read(MOODLE.replace("100.00", maximum))
    assert (roster.maximum, roster.decimal_mark) == (number, mark)


def test_a_grade_is_locked_in_any_language():
    roster = read(MOODLE_GERMAN.replace(";Ja;", ";Nein;", 1))
    assert [row.locked for row in roster.rows] == ["locked", "", ""]
