"""An example class for the SVM assignment, and the run that grades it."""
