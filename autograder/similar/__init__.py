"""Ranks pairs of submissions by how alike they are, for a person to read. It runs and changes nothing."""

from autograder.similar.ranking import ListingLine, Pair, Ranking, rank

__all__ = ["ListingLine", "Pair", "Ranking", "rank"]
