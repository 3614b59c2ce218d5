"""`mx.jit`: tracing a function of arrays into a graph, and running that in its place.

`function` finds or makes the `program` for a call, and `compiled` runs it. While a program is made, `ndarray` hands
every operation to a `tracer`: `recorder` is its core, and `indexing`, `loops`, `gradients` and `borrowing` add to it.
`closure`, `numbers` and `side_effects` see to it that a graph serves only the calls for which it is right.
"""
