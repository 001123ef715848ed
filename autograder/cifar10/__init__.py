"""CIFAR-10: the sample that ships with the kit, and the whole set."""

from autograder.cifar10.batch import SAMPLE

# What is shipped with an assignment whose code imports this package.
DATASETS = (SAMPLE,)
