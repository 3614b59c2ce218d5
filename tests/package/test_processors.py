"""Kernels on processors other than this one. `make test-baseline` runs every test on the plainest x86."""

import platform
import re

import llvmlite.binding as llvm
import pytest
from package.other_processors import digests
from processes import ROOT, output_of, start_python

from mxsample.engine.cpu import compiler, runtime

BASELINE = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it runs x86 code")


@on_x86
def test_a_baseline_x86_draws_what_this_processor_does():
    script = start_python(ROOT / "tests/package/other_processors.py", **BASELINE)
    assert output_of(script).split() == digests()


@on_x86
def test_a_baseline_x86_converts_short_floats():
    output_of(start_python("-m", "pytest", "tests/engine/test_short_floats.py", "-k", "numpy", cwd=ROOT, **BASELINE))


def called_for(triple, source):
    """The routines from outside that LLVM's machine code for this source calls."""
    machine = llvm.Target.from_triple(triple).create_target_machine(opt=1, reloc="pic", codemodel="small")
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = triple, str(machine.target_data)
    own = {function.name for function in module.functions if not function.is_declaration}
    return (
        set(re.findall(r"^\s+(?:bl|b|callq|jmp)\s+(\w+)(?:@PLT)?\s*(?:#.*)?$", machine.emit_assembly(module), re.M))
        - own
    )


def is_missing(name):
    return name not in runtime.NAMES and llvm.address_of_symbol(name) is None


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"])
def test_kernels_build_for_a_baseline_processor_and_call_only_what_is_there(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    division = "define i128 @f(i128 %a, i128 %b) { %c = udiv i128 %a, %b\n ret i128 %c }"
    assert called_for(triple, division) == {"__udivti3"}

    digests()
    kernels = list(compiler._loaded.values())  # With those of earlier tests, of which an even sample is enough.
    for kernel in kernels[:: len(kernels) // 50 + 1]:
        source = str(kernel.library._get_module_for_linking())
        assert "@llvm.x86." not in source
        assert list(filter(is_missing, called_for(triple, source))) == []
