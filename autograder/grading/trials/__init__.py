"""What a check can do with a student's code, and how it is played on the solution."""
