"""Confines a child, and proves that it does."""
