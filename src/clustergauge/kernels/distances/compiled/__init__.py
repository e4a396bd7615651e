"""The Numba loops over points. Import them only where large input needs them."""
