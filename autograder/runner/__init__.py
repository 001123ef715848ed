"""Runs a student's code in another process, within limits, and brings back plain data.

`session.py` is the grader's end of the connection, `child/` the other end, and `wire.py` the format between
them. `sandbox/` confines a child, and `kernels/` does the same for the Jupyter kernel of a whole notebook.
"""
