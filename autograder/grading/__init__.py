"""Grades submissions by an assignment's checks. `grader.py` follows one from its files to its result."""
