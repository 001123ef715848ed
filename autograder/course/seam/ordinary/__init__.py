"""Grades an ordinary assignment in its course: the instructor's own notebooks first, and then the class."""
