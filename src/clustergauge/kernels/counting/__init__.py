"""Loops that number labels and count the cells of tables."""
