import pytest

from autograder.lms.moodle_status import LANGUAGES, read_status
from autograder.lms.records import UploadStatus

HOUR, DAY = 3600, 86400


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("Submitted for grading", 0),
        ("Submitted for grading -  -", 0),
        ("Submitted for grading - Graded - resubmitted -  -", 0),
        ("Submitted for grading - Extension granted until: Friday, 5 March 2027, 12:00 PM", 0),
        ("Submitted for grading - 1 sec late - Graded", 1),
        ("Submitted for grading - 1 year 2 days late", 367 * DAY),
        ("Submitted for grading - 5 mins 2 secs late - Extension granted until: 5 March 2027, 9:00 AM", 302),
        ("Zur Bewertung abgegeben - 1 Tag 3 Stunden zu spät - Bewertet", DAY + 3 * HOUR),
        ("Remis pour évaluation - En retard de 2 min 5 s", 125),
        ("Enviado para calificar - 2 días 1 hora después", 2 * DAY + HOUR),
        ("Submetido para avaliação - '3 horas 1 minuto' atrasado", 3 * HOUR + 60),
        ("Отправлено для оценивания - Срок выполнения закончился 2 дн. 1 ч. назад", 2 * DAY + HOUR),
        ("已提交请评分 - 迟3 天 2 小时 - 延期到：2027年03月05日 星期五 12:00", 3 * DAY + 2 * HOUR),
        ("評定のために提出済み - 次の日時まで延長が許可されました: 2027年 03月 5日(金曜日) 12:00", 0),
    ],
)
def test_submitted_work_and_its_lateness(cell, seconds):
    assert read_status(cell) == UploadStatus(submitted=True, seconds_late=seconds)


@pytest.mark.parametrize(
    "cell",
    [
        "Draft (not submitted) - 3 days late -  -",
        "No submission - Assignment is overdue by: 3 days 2 hours",
        "Reopened",
        "Entwurf (nicht abgegeben)",
    ],
)
def test_work_that_is_not_submitted(cell):
    assert read_status(cell) == UploadStatus(submitted=False)


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "Handed in",
        "Submitted for grading - 2 weeks late",
        "Submitted for grading - 2 days 1 Stunde late",
        "Submitted for grading - 2 days late - 3 days late",
    ],
)
def test_nothing_else_is_guessed(cell):
    assert read_status(cell) is None


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.participant[0])
def test_no_word_of_any_language_has_two_meanings(language):
    for phrase in language.submitted:
        for words, seconds in zip(language.units, (365 * DAY, DAY, HOUR, 60, 1), strict=True):
            assert {read_status(f"{phrase} - 2 {word}") for word in words} == {
                UploadStatus(True, 2 * seconds)
            }
    assert {read_status(phrase) for phrase in language.unsubmitted} == {UploadStatus(False)}
