"""Reading TensorFlow's functional and region control flow."""

from __future__ import annotations

from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr

_FUNCTION_ATTRIBUTES = {
    "tf.If": ("then_branch", "else_branch"),
    "tf.Case": ("branches",),
    "tf.While": ("cond", "body"),
}
_DEFAULT_PARALLEL_ITERATIONS = IntegerAttr(10)


def functions_of(op: Operation) -> list[SymbolRefAttr]:
    """The branches of an If or a Case, or the condition and body of a While."""
    return [symbol for name in _FUNCTION_ATTRIBUTES[op.name] for symbol in op.attrs.by_name[name].symbols]


def passed_arguments(call: Operation) -> list[Value]:
    """A TPU call has a device ordinal after them, and a remote call its target before."""
    if call.name == "tf.TPUPartitionedCall":
        return call.operands[:-1]
    return call.operands[1:] if call.name == "tf.RemoteCall" else call.operands


def loop_attributes(loop: Operation) -> dict[str, Attribute]:
    """Those that both forms of a loop have."""
    names = ("is_stateless", "parallel_iterations", "shape_invariant")
    stated = {name: value for name, value in loop.attrs.entries if name in names}
    return {"parallel_iterations": _DEFAULT_PARALLEL_ITERATIONS, **stated}
