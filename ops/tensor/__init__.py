"""The tensor operators, each written once for NumPy and CuPy."""
