"""One draw from numbers, as a kernel that returns it. That costs a fraction of a call with an array for its result."""

import functools
from collections.abc import Callable

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64, UINT64, DType
from mxsample.engine.kernels.codegen import generate_device_function, listed, unpack
from mxsample.ops.random.bits.philox import philox
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.program import MAX_ATTEMPTS, format_of, program_for


def has_single_draw(law: Distribution) -> bool:
    """Whether its scalar functions say all that there is to drawing and to refusing."""
    return law.draw is not None and not law.event and law.checker is None


@functools.cache
def single_draw(law: Distribution, dtype: DType) -> Callable[..., float]:
    """`draw(key, *parameters)` is the first draw of a call with that key, or NaN if that call would be refused."""
    program, (lowest, largest, epsilon, finest) = program_for(law, dtype), format_of(dtype)
    parameters, state = listed(program.parameters), listed(program.state)
    scope = {"check": program.check, "start": program.start, "attempt": program.attempt, "philox": philox}
    body = [
        f"if check({parameters}{largest!r}): return np.nan",
        f"({state}) = start({parameters}{epsilon!r}, {finest!r})",
    ]
    body.append("position = np.int64(0)")
    for index, noise in enumerate(program.noise):
        words = listed(f"w{word}" for word in range(noise.values * 4 // program.group))
        body.append(f"w0, w1, w2, w3 = philox(key, position, np.int64({index}), position)")
        body.append(unpack([f"z{index}", "unused"][: noise.values], f"noise{index}({words})"))
        scope[f"noise{index}"] = noise.from_words(program.precision)
    sources = ["key", "position"] if law.addressed else [f"z{index}" for index in range(len(program.noise))]
    body.append(f"x = attempt({listed(sources)}{state})")
    if law.rejects:
        scope["again"] = program.again
        body += [f"for number in range(1, {MAX_ATTEMPTS}):", "    if x == x: break"]
        body.append(f"    x = again(key, position, number, {state})")
    body.append(f"return np.float64(x) if {lowest!r} <= x <= {largest!r} else np.nan")
    function = generate_device_function(f"single_{law.name}", ["key", *program.parameters], body, **scope)
    return compile_kernel(function, UINT64, *[FLOAT64] * len(program.parameters))
