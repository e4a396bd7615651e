"""Measures of trees, and of every cut of a tree or of scored links."""
