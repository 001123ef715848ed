"""Confines the Jupyter kernels that run whole notebooks, and may write files and start processes.

`confined.py`, `server.py`, `rules.py` and `syscalls.py` do for a kernel what their namesakes in `sandbox/` do
for a function, and build on that folder.
"""
