"""An autograder for numerical assignments. docs/architecture.md shows how the stages fit."""

__version__ = "0.2.0"
