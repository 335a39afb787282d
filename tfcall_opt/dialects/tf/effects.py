"""Whether running a function may do anything but compute its results."""

from __future__ import annotations

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.effects import HARMLESS
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.rewrite.callgraph import components

# These count by what they hold and reach, not by their own kind.
_CARRIERS = {
    *("func.call", "tf.PartitionedCall", "tf.StatefulPartitionedCall", "tf.LegacyCall"),
    *("tf.If", "tf.Case", "tf.While", "tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion"),
    *("tf_device.launch", "tf_device.cluster", "tf_device.replicate", "tf_device.parallel_execute"),
    *("tf_device.launch_func", "tf_device.cluster_func"),
    *("tf_executor.graph", "tf_executor.island", "tf_executor.fetch", "tf_executor.yield"),
}


def has_effects(function: Operation | None, context: Context) -> bool:
    """True when it, or a function that it reaches, is unknown or holds an op that could not be erased."""
    if function is None:
        return True
    known = context.function_effects
    reached: dict[Operation, list[Operation]] = {}
    guilty: set[Operation] = set()

    def unsettled_successors(current: Operation) -> list[Operation]:
        ops = current.regions[0].walk() if has_body(current) else []
        named = [context.symbols.resolve(op, reference) for op in ops for reference in op.attrs.symbols]
        if not ops or None in named or not all(map(_is_harmless, ops)):
            guilty.add(current)
        reached[current] = [symbol for symbol in named if symbol]
        return [symbol for symbol in reached[current] if symbol not in known]

    for component in components([] if function in known else [function], unsettled_successors):
        verdict = any(member in guilty or any(map(known.get, reached[member])) for member in component)
        known.update(dict.fromkeys(component, verdict))
    return known[function]


def _is_harmless(op: Operation) -> bool:
    return op.info.effects in HARMLESS or op.info.effects == "nested" or op.info.name in _CARRIERS
