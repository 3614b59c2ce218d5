"""A Numba intrinsic that reinterprets a buffer."""

from typing import Any

from numba.extending import intrinsic

from mxsample.engine.cpu.buffers import Pointer


@intrinsic
def view(typing: Any, buffer: Any, like: Any) -> Any:
    """`view(buffer, np.int32)`: the same memory as elements of another dtype, or of that of another buffer."""
    pointer = like if isinstance(like, Pointer) else Pointer(str(like.dtype))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(pointer))

    return pointer(buffer, like), generate
