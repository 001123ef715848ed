"""Small edits of Python code, and the search for one that mends a function."""
