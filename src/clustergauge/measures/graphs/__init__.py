"""Measures of the communities of a graph."""
