"""The kernel generator. A region is some operators that go through one range of elements together, in one kernel."""
