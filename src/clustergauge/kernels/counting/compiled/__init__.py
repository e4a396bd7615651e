"""The Numba loops of counting. Import them only where large input needs them."""
