"""`autograder new`: starts an assignment's notebook, checks and rubric from its solution."""
