"""Numba's passes from bytecode to LLVM, less the work that kernels do not need. A first draw mostly waits for these."""

import functools
import inspect
import operator
from typing import Any

from llvmlite import ir
from numba.core import (
    cgutils,
    compiler,
    compiler_machinery,
    lowering,
    registry,
    typed_passes,
    types,
    typing,
    untyped_passes,
)
from numba.cpython.builtins import do_minmax

_COMPARISONS: dict[Any, Any] = {min: operator.lt, max: operator.gt}


class _Typing:
    """Numba's typing context, with a memory. Numba tries every overload of `+` anew for each sum, several times."""

    def __getattr__(self, name: str) -> Any:
        return getattr(registry.cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function | types.NumberClass | types.Dispatcher):
            return registry.cpu_target.typing_context.resolve_function_type(function, arguments, keywords)
        return _signature(function, *arguments)


@functools.cache
def _signature(function: Any, *arguments: Any) -> Any:
    context = registry.cpu_target.typing_context
    if isinstance(function, types.Dispatcher) and function.dispatcher.targetoptions.get("forceinline"):
        # Numba would compile it again for each constant, which LLVM puts in anyway as it inlines.
        arguments = tuple(map(types.unliteral, arguments))
    if _comparison_in(function, arguments):
        numbers = tuple(map(types.unliteral, arguments))
        return typing.signature(context.unify_types(*numbers), *numbers)
    return context.resolve_function_type(function, arguments, {})


def _comparison_in(function: Any, arguments: Any) -> Any:
    """That of `min` or `max` of numbers, for which Numba would compile a function with machine code of its own."""
    are_numbers = len(arguments) > 1 and all(isinstance(argument, types.Number) for argument in arguments)
    return are_numbers and _COMPARISONS.get(getattr(function, "typing_key", None))


class _Lower(lowering.Lower):
    def lower_binop(self, result_type: Any, expression: Any, op: Any) -> Any:
        """Numba's would type the operation again."""
        if op in (operator.pow, operator.ipow):
            return super().lower_binop(result_type, expression, op)
        signature, function = self.fndesc.calltypes[expression], self.context.typing_context.resolve_value_type(op)
        operands = tuple(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        result = self.context.get_function(function, _signature(function, *signature.args))(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, result_type)

    def _lower_call_normal(self, function: Any, expression: Any, signature: Any) -> Any:
        if comparison := _comparison_in(function, signature.args):
            values = self.fold_call_args(function, signature, expression.args, expression.vararg, expression.kws)
            return self.builder.call(self._extreme(comparison, signature), values)
        return super()._lower_call_normal(function, expression, signature)

    def _extreme(self, comparison: Any, signature: Any) -> Any:
        """It is inlined late. If LLVM sees the `min` in a loop's bound too soon, it no longer unrolls the loop."""
        result, *arguments = map(self.context.get_value_type, (signature.return_type, *signature.args))
        name = ".".join(map(str, ("mxsample", comparison.__name__, *signature.args)))
        function = cgutils.get_or_insert_function(self.module, ir.FunctionType(result, arguments), name)
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("alwaysinline")
            builder = ir.IRBuilder(function.append_basic_block())
            builder.ret(do_minmax(self.context, builder, signature.args, function.args, comparison))
        return function

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba's builds a module to measure each variable, for a debugger."""
        return cgutils.alloca_once(self.builder, lltype, name=name)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "mxsample_lowering"
    lowering_class = _Lower


_TYPING = _Typing()
_INNER_FUNCTIONS = untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction
# Numba's own list also has passes for arrays, `with`, `literal_unroll`, reference counts and annotated listings.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.ReconstructSSA,
    untyped_passes.DeadBranchPrune,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    typed_passes.NoPythonSupportedFeatureValidation,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class Compiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _TYPING
        has_inner_functions = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        pipeline = compiler_machinery.PassManager("nopython")
        for step in _PASSES:
            if has_inner_functions or step not in _INNER_FUNCTIONS:
                pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]
