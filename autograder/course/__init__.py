"""A course on disk: making it, handing it out, and grading it through nbgrader."""
