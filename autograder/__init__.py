"""An autograder for numerical assignments. docs/architecture.md shows how the stages fit."""
