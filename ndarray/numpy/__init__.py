"""The array class and the functions of `mx.np`."""
