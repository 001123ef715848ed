"""Collects submissions from an LMS's download, and exports grades and feedback for its upload.

Each LMS is one module here, which implements `records.System` and is listed in `SYSTEMS`.
"""

from autograder.lms import canvas, moodle
from autograder.lms.records import System

# A roster is offered to each in turn, so those that know it by its titles go first.
SYSTEMS: tuple[System, ...] = (canvas, moodle)
