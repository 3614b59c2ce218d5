"""From a region to a kernel on its device, and from one call of an operator to a region."""

import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from mxsample.engine.backend import Backend
from mxsample.engine.cpu.background import Compilation, until_compiled
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.tiling import tiled
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.prepare import Call, structure_of, values_of
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.summation import TILE
from mxsample.engine.regions.terms import ArrayOperand, Folded, Formula, Name, NumberOperand, Passed, Term
from mxsample.engine.registry import Compute, Kernel
from mxsample.engine.spec import Spec


def kernel_of(
    region: Region, signature: Mapping[Name, Any], backend: Backend, largest_literal: int = 1
) -> Callable[..., Any]:
    """Compile `kernel(*arguments)`, for arguments of these names and types. On the cpu it returns true to refuse."""
    make: Callable[..., Any]
    if backend.ctx.device_type == "gpu":
        from mxsample.engine.regions import gpu

        bands, make = gpu.bands_of(region), functools.partial(gpu.region_kernel, backend=backend)
    else:
        from mxsample.engine.regions import cpu

        bands, make = cpu.bands_of(region), functools.partial(cpu.region_kernel, largest_literal=largest_literal)
    if bands == 1:
        return make(region, signature)

    first, second = region.in_bands(bands)
    totals = {name: BufferOf(fold.dtype) for name, fold in first.folds.items()}
    fold_bands = make(first, {**signature, **totals})
    fold_totals = make(second, {**totals, **{name: signature[name] for name in second.results}})
    places, empty, shape = [list(signature).index(name) for name in second.results], backend.empty, (second.size,)

    def kernel(*arguments: Any) -> Any:
        arrays = [empty(shape, kind.dtype) for kind in totals.values()]
        return fold_bands(*arguments, *arrays) or fold_totals(*arrays, *[arguments[place] for place in places])

    return kernel


def array_code_ns(call: Call) -> float:
    """Roughly what a call takes without a compiled kernel."""
    return 8000.0 + max(spec.size for spec in (*call.inputs, *call.outputs))


def size_of(terms: Sequence[Term], result: Spec) -> int:
    """The number of elements that an operator's terms range over."""
    return math.prod(terms[0].blocks) if isinstance(terms[0], Folded) else result.size


def _region_of(call: Call, formula: Formula) -> tuple[Region, dict[Name, Any]] | None:
    """A call as a region of one operator, with the signature of the operator's kernel."""
    values, count = values_of(call.op, call.params), len(call.inputs)
    arrays = [ArrayOperand(place, spec, call.output.shape) for place, spec in enumerate(call.inputs)]
    numbers = [NumberOperand(value, place) for place, value in enumerate(values, count)]
    terms = formula(call, *arrays, *numbers)
    if terms is None:
        return None
    outputs = dict(enumerate(call.outputs, count + len(values)))
    region = Region(size_of(terms, call.output), dict(zip([*call.op.mutates, *outputs], terms, strict=True)))
    passed = {term.name: term.dtype for term in region.terms if isinstance(term, Passed)}
    signature: dict[Name, Any] = {array.name: BufferOf(array.spec.dtype) for array in arrays}
    signature |= {number.name: passed.get(number.name, FLOAT64) for number in numbers}
    return region, signature | {place: BufferOf(spec.dtype) for place, spec in outputs.items()}


_flat: dict[Hashable, Compilation] = {}
"""The kernels of elementwise calls that broadcast nothing but single numbers. One serves every shape."""


def _compile_flat(call: Call, formula: Formula) -> Any:
    from mxsample.engine.regions.cpu import compile_region

    found = _region_of(call, formula)
    return (*compile_region(*found, 1), found[0].cost_ns) if found else ()


def generated_kernel(call: Call, formula: Formula, array_code: Compute) -> Kernel:
    """The kernel of a region of one call. `array_code` gives the same bits, until it is compiled or if it cannot be."""
    size, specs = call.output.size, (*call.inputs, *call.outputs)
    if not all(spec.size for spec in specs):
        return array_code(call)
    if call.backend.ctx.device_type == "gpu":
        found = _region_of(call, formula)
        return kernel_of(*found, call.backend) if found else array_code(call)

    slow = tiled(call, array_code)
    if call.op.elementwise and all(spec.size in (1, size) for spec in specs):

        def bind(compiled: Any) -> Kernel:
            if not compiled:
                return slow
            loop, table, cost_ns = compiled

            def at_size(size: int) -> Any:
                return functools.partial(in_parts(loop, size, cost_ns, TILE), table)

            kernel = at_size(size)
            kernel.at_size = at_size
            return kernel

        key = (formula, structure_of(call.op, call.params), *[(spec.dtype, spec.size == 1) for spec in specs])
        compilation = _flat.get(key) or _flat.setdefault(key, Compilation(lambda: _compile_flat(call, formula)))
        return until_compiled(slow, array_code_ns(call), compilation, bind)

    def build() -> Kernel:
        found = _region_of(call, formula)
        return kernel_of(*found, call.backend) if found else slow

    return until_compiled(slow, array_code_ns(call), Compilation(build), lambda kernel: kernel)
