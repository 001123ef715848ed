"""Checks and expected values in, one result record out."""
