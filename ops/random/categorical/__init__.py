"""Index draws: from weights or logits, filtered or not, with or without replacement.

`definition` says what a draw is, on any device. `categorical`, `decoding` and `choice` register the operators, and
`functions` has the public functions. The `cpu` modules import Numba, and are loaded on first use.

On the cpu, a call takes narrow rows a tile at a time (`cpu_tiles`, `cpu_tile_decoding`) and any others one by one
(`cpu_categorical`, `cpu_decoding`). `cpu_ir`, `cpu_blocks` and `cpu_lanes` hold all of the LLVM code.
"""

from mxsample.ops.random.categorical import categorical, choice, decoding, functions

__all__ = ["categorical", "choice", "decoding", "functions"]
