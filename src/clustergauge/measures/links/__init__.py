"""Measures against pairs that are listed: labelled pairs, and links before they are closed."""
