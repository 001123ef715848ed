"""Finds, loads and packs an assignment's files."""
