"""Measures of groups that may overlap."""
