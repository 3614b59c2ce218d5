"""`mx.jit`: tracing a function of arrays into a graph, and running that in its place."""
