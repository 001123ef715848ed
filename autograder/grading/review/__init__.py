"""Tries an assignment's checks on its own solution, before students meet them."""
