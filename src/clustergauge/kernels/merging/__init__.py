"""Sequences of merges, held as an order of the leaves and the merge that closes each gap in it."""
