"""Searches for the faulty line of a student's function by trying small edits. It runs in the confined child.

case       Recorded calls from a public check, with what the solution returned.
weight     The estimated microseconds of a case. Budgets count weights, so no clock decides what is tried.
goal       One part of a case's output, such as the loss, that can be right or wrong by itself.
mark       How near the code comes to a goal, from RAISED to RIGHT. An evaluation holds every goal's mark.
variant    A case that differs from its base case in one number. Its effect is the change in an output.
probe      One of the few light cases that show the unmet goals. Every edit is tried on these first.
candidate  An edit that improves some marks, with the line that it would blame.
repair     The candidates that mend one mistake equally well, best first. They are its options.

1. Trace the cases, to find the functions that they run (program.py).
2. Try every small edit on the probes, and keep the best as finalists (screening.py).
3. Run the finalists on every case, keep the best, and repeat from 2 for the next mistake (search.py).
4. If no single edit helps, try two at once (pairs.py).
5. Report each repair's lines. `grading.mistakes.suspects` confirms them with the real checks.
"""

MODULE = "autograder.runner.search.search"  # a child imports it only if it is to search
BLOCK = 64  # runs between two progress reports
UNNAMED = 0  # the line number of a repair that is needed, but whose line should not be blamed
