"""The loops that run any law's scalar functions, on the cpu and on the gpu."""
