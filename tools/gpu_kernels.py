"""Prints each gpu kernel's registers, spills and mix of instructions, as NVRTC builds it for several generations.

The kernels are those that the operators' examples and a few large calls launch, so this needs a GPU or the mock of one:
`make gpu-kernels ARGS="softmax '*row*'"`. It exits with 1 if any kernel spills.
"""

import argparse
import collections
import contextlib
import fnmatch
import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.errors import MXNetError
from mxsample.engine.files import cache_directory, write_atomically
from mxsample.engine.gpu.backend import import_cupy
from mxsample.engine.gpu.compiler import OPTIONS, PRELUDE, Launch
from mxsample.engine.registry import Operator, operators
from mxsample.test_utils.case import Case

ARCHITECTURES = 75, 80, 90, 120
KINDS = {
    "vector": r"ld\.global\S*\.v[248]",
    "load": r"ld\.global",
    "store": r"st\.global",
    "atomic": r"atom|red\.",
    "shared": r"(ld|st)\.shared|shfl|vote|bar",
    "local": r"(ld|st)\.local",
    "other": r"ld\.|st\.|mov|selp|bra|call|ret",
    "float64": r"\S*\.f64",
    "float32": r"\S*\.f32",
    "integer": r"",
}
"""An instruction of PTX is of the first kind that matches it."""


class Profile(NamedTuple):
    registers: int
    spilled: int
    """Bytes that a thread stores and loads for want of registers."""
    mix: dict[str, int]
    loops: list[dict[str, int]]
    """The mix of each innermost loop that reads global memory."""


def _mix(lines: list[str]) -> dict[str, int]:
    opcodes = re.findall(r"^\s+(?:@!?%\w+ )?([a-z][\w.:]*)", "\n".join(lines), re.MULTILINE)
    return collections.Counter(next(kind for kind in KINDS if re.match(KINDS[kind], code)) for code in opcodes)


def _loops(lines: list[str]) -> list[dict[str, int]]:
    labels, spans = {}, {}
    for number, line in enumerate(lines):
        if label := re.match(r"(\$\w+):", line):
            labels[label[1]] = number
        elif (branch := re.search(r"bra\S*\s+(\$\w+)", line)) and branch[1] in labels:
            spans[labels[branch[1]]] = number
    innermost = [(start, end) for start, end in spans.items() if not any(start < s and spans[s] < end for s in spans)]
    mixes = [_mix(lines[start : end + 1]) for start, end in innermost]
    return [mix for mix in mixes if mix.keys() & {"vector", "load"}]


def _compile(source: str, options: tuple[str, ...]) -> Profile:
    nvrtc = import_cupy().cuda.nvrtc
    program = nvrtc.createProgram(source, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, options)
    except nvrtc.NVRTCError:
        raise RuntimeError(nvrtc.getProgramLog(program)) from None
    log, lines = nvrtc.getProgramLog(program), nvrtc.getPTX(program).decode().splitlines()
    nvrtc.destroyProgram(program)
    (registers,), spills = re.findall(r"Used (\d+) registers", log), re.findall(r"(\d+) bytes spill", log)
    return Profile(int(registers), sum(map(int, spills)), _mix(lines), _loops(lines))


def profile(launch: Launch, architecture: int) -> Profile:
    source, options = (
        PRELUDE + launch.source,
        (*OPTIONS, f"-arch=sm_{architecture}", "--ptxas-options=-v", "--no-cache"),
    )
    version = import_cupy().cuda.nvrtc.getVersion()
    path = (
        cache_directory() / f"profile-{hashlib.sha256(f'{KINDS}{version}{options}{source}'.encode()).hexdigest()[:32]}"
    )
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.write(json.dumps(_compile(source, options)).encode())
    return Profile(*json.loads(path.read_bytes()))


def launched_by(work: Callable[[], Any]) -> list[Launch]:
    """The distinct kernels of ours that `work` launches, with `gpu(0)` as the default context."""
    with mock.patch.object(Launch, "__call__", autospec=True, side_effect=Launch.__call__) as calls, mx.gpu():
        work()
    return list(dict.fromkeys(call.args[0] for call in calls.call_args_list))


def _run_examples(op: Operator, dtype: str) -> None:
    for example in op.examples:
        case = Case(op, example, mx.gpu(), is_train=True)
        case.keywords |= {"dtype": dtype} if "dtype" in op.param_named and dtype != "float32" else {}
        inputs = case.on_device(
            {name: x.astype(dtype) if x.dtype == "float32" else x for name, x in case.arrays.items()}
        )
        with contextlib.suppress(MXNetError):  # It may not take the dtype, or have no gradient.
            case.call(inputs)
            for array in inputs.values():
                if np.dtype(array.dtype).kind == "f":
                    array.attach_grad()
            with autograd.record():
                results = case.call(inputs)
            autograd.backward(results)


def large_calls(dtype: str) -> dict[str, Callable[[], Any]]:
    """Calls in the shapes of launch that the examples are too small for."""

    def logits(*shape: int) -> Any:
        return nd.array(np.random.default_rng(0).standard_normal(shape), dtype=dtype)

    draw = nd.random.categorical
    return {
        "narrow rows": lambda: draw(logits=logits(4, 30), get_prob=True),
        "wide rows": lambda: draw(logits=logits(4, 3000), top_k=300, top_p=0.9, get_prob=True),
        "many draws": lambda: draw(logits=logits(3000), shape=500),
        "one long row": lambda: draw(logits=logits(20_000), top_p=0.9, get_prob=True),
        "long weights": lambda: [draw(abs(logits(20_000)), shape, True) for shape in (1, 500)],
        "no replacement": lambda: draw(logits=logits(20_000), shape=40, replace=False, get_prob=True),
        "long counts": lambda: mx.np.random.multinomial(10**6, np.full(20_000, 5e-5, dtype="float64")),
        "long softmax": lambda: [nd.softmax(logits(2, length)) for length in (300, 3000)],
        "long topk": lambda: nd.topk(logits(20_000), k=50, ret_typ="both", dtype="int32"),
    }


def workloads(dtype: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    yield from large_calls(dtype).items()
    for op in operators():
        yield op.name, lambda op=op: _run_examples(op, dtype)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="operators or large calls, as shell patterns")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--sm", type=int, nargs="+", default=ARCHITECTURES)
    options = parser.parse_args()
    print(f"Registers for sm_{', '.join(map(str, options.sm))}. The rest counts instructions of PTX for the last.")
    print(f"{'call':28}{'kernel':28}{'registers':>16} spilled", *(f"{kind:>7}" for kind in KINDS), " float64 in loops")
    seen, spilled = set(), 0
    for name, work in workloads(options.dtype):
        for launch in launched_by(work) if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns) else ():
            if launch.source in seen:
                continue
            seen.add(launch.source)
            *_, last = profiles = [profile(launch, architecture) for architecture in options.sm]
            registers, most = " ".join(f"{one.registers:3}" for one in profiles), max(one.spilled for one in profiles)
            counts = (f"{last.mix.get(kind, 0):7}" for kind in KINDS)
            loops = " ".join(f"{loop.get('float64', 0)}/{sum(loop.values())}" for loop in last.loops)
            kernel = launch.name.removeprefix("mxsample_")
            print(f"{name:28.27}{kernel:28.27}{registers:>16}{most:8}", *counts, "", loops, flush=True)
            spilled += most > 0
    print(f"{len(seen)} kernels, of which {spilled} spill.")
    return int(spilled > 0)


if __name__ == "__main__":
    sys.exit(main())
