"""Times a student's function against the solution."""
