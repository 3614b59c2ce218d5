"""The formats of array files: MXNet's own, and NumPy's npy and npz."""
