"""Confines the children that run graded functions, on Linux.

In the grader, `verify.py` opens the runner of `confined.py` and tests it. That has `server.py` fork each
child, which enters `rules.py` and the filter of `syscalls.py`. `kernels/` builds on the same parts.
"""
