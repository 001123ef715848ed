"""Gathers what the feedback pages and the class report show."""
