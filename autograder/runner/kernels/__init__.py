"""Jupyter kernels for whole notebooks, which may write files and start processes within their confinement."""
