"""Spreads submissions over the processes of this machine, or over a Dask cluster."""
