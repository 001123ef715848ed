from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.course.store.times import TimeError, parse_time

BERLIN, LOS_ANGELES = ZoneInfo("Europe/Berlin"), ZoneInfo("America/Los_Angeles")


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-02 11:30:00",
        "2027-03-02 11:30:00.000000 UTC",
        " 2027-03-02   11:30 utc\r\n",
        "2027-03-02T11:30Z",
        "20270302T113000Z",
        "2027/03/02 12:30:00 +0100",
        "2027-03-02 12:30:00+01:00",
        "2027-03-02 12:30 GMT+1",
        "2027-03-02 06:30 UTC-05:00",
        "2027-03-02 14:30:00 +03",
        "2027-03-02 12:30:00 CET",
        "2027-03-02 06:30:00 EST",
        "2027-03-02 12:30 Europe/Berlin",
        "2 March 2027, 11:30 AM",
        "Tue Mar  2 12:30:00 CET 2027",
    ],
)
def test_a_time_as_people_write_it(text):
    assert parse_time(text) == datetime(2027, 3, 2, 11, 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("02.03.2027 10:00", "3 February 2027 or 2 March 2027"),
        ("27-03-02 10:00", "could be"),
        ("02.03.2027", "no hour"),
        ("12:30:00 +0100", "no whole date"),
        ("March 2 10:00", "no whole date"),
        ("3", "no whole date"),
        ("2027-03-02 08:00:00 PST", "UTC-08:00 or UTC[+]08:00"),
        ("2027-03-02 08:00:00 IST", "could be in"),
        ("2027-03-02 08:00:00 XYZ", "unknown time zone XYZ"),
        ("2027-10-31 02:30 Europe/Berlin", "UTC[+]01:00 or UTC[+]02:00"),
        ("2027-03-02 08:00 Europe/Atlantis", "is no time"),
        ("2027-02-30 08:00", "is no time"),
        ("soon", "is no time"),
    ],
)
def test_a_time_that_could_mean_two_things_or_none_is_refused(text, cause):
    with pytest.raises(TimeError, match=cause):
        parse_time(text)


def test_the_courses_zone_settles_an_abbreviation_and_puts_a_bare_time_in_doubt():
    assert parse_time("2027-03-02 08:00:00 PST", [LOS_ANGELES]) == datetime(2027, 3, 2, 16)
    assert parse_time("2027-10-31 02:30:00 CEST", [BERLIN]) == datetime(2027, 10, 31, 0, 30)
    assert parse_time("13.03.2027 10:00 UTC", [BERLIN]) == datetime(2027, 3, 13, 10)
    with pytest.raises(TimeError, match=r"UTC or UTC\+01:00"):
        parse_time("2027-03-02 08:00", [BERLIN])


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2036, 1, 1)),
    st.sampled_from([UTC, BERLIN, LOS_ANGELES, ZoneInfo("Asia/Kolkata"), ZoneInfo("Asia/Dubai")])
    | st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters))),
    st.sampled_from(["%Y-%m-%d %H:%M:%S.%f %Z", "%Y-%m-%d %H:%M:%S.%f %z", "%d %b %Y %H:%M:%S.%f %z"]),
)
def test_what_an_exchange_writes_in_any_zone_reads_back(time, zone, form):
    assert parse_time(time.replace(tzinfo=UTC).astimezone(zone).strftime(form), [zone]) == time


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("0123456789-+:./ TZUCAM", max_size=30) | st.text(max_size=30))
def test_any_text_is_a_time_or_a_time_error(text):
    try:
        assert parse_time(text).tzinfo is None
    except TimeError as error:
        assert "write it like" in str(error)
