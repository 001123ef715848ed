"""Calls a student's function somewhere safe, and brings back plain data."""
