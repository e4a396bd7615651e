"""Measures of nearest neighbours, and of how well batches mix."""
