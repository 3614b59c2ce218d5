"""Every module here is a suite: it has ROWS, a dict of workloads by name."""
