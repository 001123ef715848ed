"""CIFAR-10: the sample that ships with the kit, and the whole set."""
