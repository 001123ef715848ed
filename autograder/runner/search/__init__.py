"""The child's half of the search for a faulty line. `grading.mistakes.suspects` has the deciding half."""

MODULE = "autograder.runner.search.search"  # a child imports it only if it is to search
BLOCK = 64  # runs between two signs of life
UNNAMED = 0  # the line of a repair that has to be made, but would mislead
