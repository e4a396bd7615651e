"""Estimates from a reference that labels only a sample of the entities."""
