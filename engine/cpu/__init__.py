"""The cpu back end: NumPy arrays, Numba kernels and a thread pool."""
