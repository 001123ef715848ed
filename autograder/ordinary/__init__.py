"""Ordinary nbgrader assignments: notebooks with solution markers and assert cells, run whole in a kernel."""
