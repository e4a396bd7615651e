"""Measures of labelled points, which need no reference."""
