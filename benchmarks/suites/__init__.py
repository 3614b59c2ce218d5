"""Each module has ROWS, a dict of workloads by name."""
