"""The kernels of those tensor operators for which CuPy's functions would launch too often, or wait."""
