"""Our converters and methods, which take the place of nbgrader's own."""
