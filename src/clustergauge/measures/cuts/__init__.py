"""Scores every cut of a tree at once, with the formulas of one table."""
