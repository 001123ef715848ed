"""The three ways in which grading can stop short, by who has to act."""


class UsageError(Exception):
    """A wrong call, or a bad file of the instructor's. Exit code 2."""


class Unreadable(Exception):
    """A submission that cannot be read, or is ambiguous. It gets no score. Exit code 1."""


class GraderError(Exception):
    """The grader's own failure, which must never become a student's zero. Exit code 3."""
