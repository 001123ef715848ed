"""Ranks pairs of submissions by how alike they are, for a person to read. It runs and changes nothing."""

from autograder.similar.ranking import Pair, Ranking, ShownLine, rank

__all__ = ["Pair", "Ranking", "ShownLine", "rank"]
