"""Stored grades and marks, and whether each is current."""
