"""One module for each way to show a result record."""
