"""The routines that LLVM calls where a processor has no instruction for float16, such as an x86 without F16C.

A C compiler would link them from its own library. Numba has none, so a kernel that called one would crash.
"""

import functools

import llvmlite.binding as llvm
from numba.core import registry

NAMES = ("__extendhfsf2", "__extendhfdf2", "__truncsfhf2", "__truncdfhf2")

# A float16's bits, moved into a float32's places, are its value times 2**-112. Numbers below the normal range go
# through arithmetic on normal ones instead, so that a processor set to flush denormals to zero makes no difference.
_SOURCE = """
define float @__extendhfsf2(half %x) {
  %short = bitcast half %x to i16
  %bits = zext i16 %short to i32
  %size = and i32 %bits, 32767
  %moved = shl i32 %size, 13
  %special = icmp uge i32 %size, 31744
  %bias = select i1 %special, i32 u0x70000000, i32 u0x38000000
  %normal = add i32 %moved, %bias
  %steps = sitofp i32 %size to float
  %small = fmul float %steps, 0x3E70000000000000  ; 2**-24
  %small.bits = bitcast float %small to i32
  %tiny = icmp ult i32 %size, 1024
  %unsigned = select i1 %tiny, i32 %small.bits, i32 %normal
  %flag = xor i32 %bits, %size
  %sign = shl i32 %flag, 16
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define double @__extendhfdf2(half %x) {
  %single = call float @__extendhfsf2(half %x)
  %result = fpext float %single to double
  ret double %result
}

define half @__truncdfhf2(double %x) {
  %bits = bitcast double %x to i64
  %size = and i64 %bits, u0x7FFFFFFFFFFFFFFF
  %magnitude = bitcast i64 %size to double
  ; Drop 42 bits of the fraction, to nearest with ties to even. A carry goes on into the exponent.
  %kept = lshr i64 %size, 42
  %odd = and i64 %kept, 1
  %half.up = add i64 %size, u0x1FFFFFFFFFF
  %rounded = add i64 %half.up, %odd
  %dropped = lshr i64 %rounded, 42
  %normal = sub i64 %dropped, 1032192  ; (1023 - 15) << 10
  ; Doubles near 2**28 are 2**-24 apart, as are the smallest float16s, so this sum rounds to one of them.
  %sum = fadd double %magnitude, 268435456.0
  %small = bitcast double %sum to i64
  %tiny = fcmp olt double %magnitude, 0x3F10000000000000  ; 2**-14
  %huge = fcmp oge double %magnitude, 65520.0
  %nan = fcmp uno double %x, %x
  %finite = select i1 %tiny, i64 %small, i64 %normal
  %number = select i1 %huge, i64 31744, i64 %finite
  %unsigned = select i1 %nan, i64 32256, i64 %number
  %flag = xor i64 %bits, %size
  %sign = lshr i64 %flag, 48
  %signed = or i64 %unsigned, %sign
  %short = trunc i64 %signed to i16
  %result = bitcast i16 %short to half
  ret half %result
}

define half @__truncsfhf2(float %x) {
  %double = fpext float %x to double
  %result = call half @__truncdfhf2(double %double)
  ret half %result
}
"""


@functools.cache
def install() -> None:
    """Give the routines to the linker that Numba loads kernels with."""
    engine = registry.cpu_target.target_context.codegen()._engine
    engine.add_module(llvm.parse_assembly(_SOURCE))
    engine.finalize_object()
