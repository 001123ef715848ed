"""The code that runs in the same process as a student's: a child of the grader, or a kernel in practice."""
