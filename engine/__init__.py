"""The registry, the graph and its gradient pass, resources, and the cpu and gpu back ends."""
