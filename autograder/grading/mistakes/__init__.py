"""Explains a failed check: its mistake's name, its cost and its line."""
