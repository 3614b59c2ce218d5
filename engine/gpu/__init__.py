"""The gpu back end: CuPy arrays and kernels translated by cupyx.jit."""
