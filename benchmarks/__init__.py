"""mxsample timed beside its peers. `python -m benchmarks --help` lists the suites and the options."""
