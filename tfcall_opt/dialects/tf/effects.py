"""Whether running a function may do anything but compute its results."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import components
from tfcall_opt.analysis.effects import ACTUAL_EFFECTS, HARMLESS
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.opinfo import Effects
from tfcall_opt.ir.symbols import has_body

# These count by what they hold and reach, not by their own kind.
_CARRIERS = {
    *("func.call", "tf.PartitionedCall", "tf.StatefulPartitionedCall", "tf.LegacyCall"),
    *("tf.If", "tf.Case", "tf.While", "tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion"),
    *("tf_device.launch", "tf_device.cluster", "tf_device.replicate", "tf_device.parallel_execute"),
    *("tf_device.launch_func", "tf_device.cluster_func"),
    *("tf_executor.graph", "tf_executor.island", "tf_executor.fetch", "tf_executor.yield"),
}


_BY_GRAVITY: tuple[Effects, ...] = ("none", "read", "unknown")


def has_effects(function: Operation | None, context: Context) -> bool:
    """True when it, or a function that it reaches, is unknown or holds an op that could not be erased."""
    return _worst_effects(function, context) == "unknown"


def _no_function_effects(context: Context) -> dict[Operation, Effects]:
    return {}


def _worst_effects(function: Operation | None, context: Context) -> Effects:
    if function is None:
        return "unknown"
    known = context.analysis(_no_function_effects)
    reached: dict[Operation, list[Operation]] = {}
    own: dict[Operation, set[Effects]] = {}

    def unsettled_successors(current: Operation) -> list[Operation]:
        ops = current.regions[0].walk() if has_body(current) else []
        named = [context.symbols.resolve(op, reference) for op in ops for reference in op.attrs.symbols]
        own[current] = {*map(_own_effects, ops)} if ops and None not in named else {"unknown"}
        reached[current] = [symbol for symbol in named if symbol]
        return [symbol for symbol in reached[current] if symbol not in known]

    for component in components([] if function in known else [function], unsettled_successors):
        found = [effects for member in component for effects in own[member]]
        found += [known[symbol] for member in component for symbol in reached[member] if symbol in known]
        known.update(dict.fromkeys(component, max(found, key=_BY_GRAVITY.index)))
    return known[function]


def _own_effects(op: Operation) -> Effects:
    if op.info.effects in ("none", "nested") or op.info.name in _CARRIERS:
        return "none"
    return "read" if op.info.effects in HARMLESS else "unknown"


def _legacy_call_effects(call: Operation, context: Context) -> Effects:
    """TensorFlow declares it pure, although it is the call of every v1 function, with state or without."""
    return _worst_effects(context.symbols.callee(call), context)


def _stateless_call_effects(call: Operation, context: Context) -> Effects:
    """It promises to change nothing. Its callee may still read a variable."""
    return "none" if _worst_effects(context.symbols.callee(call), context) == "none" else "read"


tf.provide(ACTUAL_EFFECTS, _legacy_call_effects, "LegacyCall")
tf.provide(ACTUAL_EFFECTS, _stateless_call_effects, "PartitionedCall")
