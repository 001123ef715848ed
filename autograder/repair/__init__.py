"""Small edits of Python code. It needs only the standard library."""
