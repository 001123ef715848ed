"""Compares plain values, and words their differences."""
