"""Measures of two labelings, which are all functions of their contingency table."""
