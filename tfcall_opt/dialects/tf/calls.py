"""Making calls out of launches and constant branches, without losing an effect, a device or a marker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.analysis.effects import function_effects
from tfcall_opt.dialects.tf.control_flow import BRANCHES, IFS, chosen_body, function_names, is_stateless
from tfcall_opt.dialects.tf.ops import PARTITIONED_CALL, STATEFUL_CALL, device_and_underscored
from tfcall_opt.inline.rules import kept_attributes
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import function_type, has_body
from tfcall_opt.ir.types import TensorType
from tfcall_opt.rewrite.folding import constant_int, dense_constant
from tfcall_opt.rewrite.rewriter import Rewriter

_NO_CONFIGURATION = dict.fromkeys(("config", "config_proto", "executor_type"), StringAttr(""))


def has_effects(function: Operation | None, context: Context) -> bool:
    """Whether a call of it must be a stateful one."""
    effects = function_effects(function, context)
    return effects.may_write or effects.allocates


def kept_markers(op: Operation, context: Context) -> dict[str, Attribute]:
    """The attributes of `op` for which the user wants a call kept."""
    kept = context.analysis(kept_attributes)
    return {name: value for name, value in op.attrs.entries if name in kept}


def carried_attributes(op: Operation, context: Context) -> dict[str, Attribute]:
    """Those that a call, or another form of an op, takes over from the op that it stands for."""
    return device_and_underscored(op) | kept_markers(op, context)


def build_partitioned_call(
    build: Builder,
    callee: Attribute,
    arguments: Sequence[Value],
    replacing: Operation,
    attrs: Mapping[str, Attribute],
    *,
    stateful: bool,
) -> Operation:
    """TensorFlow skips an unused `tf.PartitionedCall`, so only a callee without effects may get one."""
    info = STATEFUL_CALL if stateful else PARTITIONED_CALL
    return build.create(info, arguments, replacing.result_types, {**attrs, **_NO_CONFIGURATION, "f": callee})


def chosen_function(op: Operation) -> Attribute | None:
    """What a `tf.Case` or `tf.If` runs, if a constant decides that."""
    if op.name not in BRANCHES or op.regions or (selector := constant_int(op.operands[0])) is None:
        return None
    if op.name in IFS:
        constant = dense_constant(op.operands[0])
        # A condition that is not a scalar is true whenever it has elements, whatever they are.
        if constant is None or (constant.type.shape and not selector):
            return None
    names = function_names(op)
    return names[chosen_body(op, selector)] if names else None


def call_chosen_function(branch: Operation, rewriter: Rewriter) -> Operation:
    """Replace an op that has a `chosen_function`. Returns the call."""
    callee, context = chosen_function(branch), rewriter.context
    assert callee is not None
    function = context.symbols.resolve(branch, callee.symbols[0])
    if is_stateless(branch):
        stateful = function is not None and has_body(function) and has_effects(function, context)
    else:
        stateful = branch.name in IFS or has_effects(function, context)
    attrs = carried_attributes(branch, context)
    call = build_partitioned_call(
        rewriter.before(branch), callee, branch.operands[1:], branch, attrs, stateful=stateful
    )
    rewriter.replace(branch, call.results)
    return call


def call_known_branch(case: Operation, rewriter: Rewriter) -> bool:
    """Call the branch of a `tf.Case` that a constant selects; out of range means the last."""
    return chosen_function(case) is not None and bool(call_chosen_function(case, rewriter))


def call_known_side(branch: Operation, rewriter: Rewriter) -> bool:
    """The same for a `tf.If`, under a label of its own for `disable-patterns`."""
    return call_known_branch(branch, rewriter)


def call_launched_function(launch: Operation, context: Context, attrs: Mapping[str, Attribute]) -> bool:
    """Replace a `tf_device.launch_func` by a call with `attrs`, unless no valid call could stand there."""
    function = context.symbols.callee(launch)
    if function is None or "function_type" not in function.attrs or not passes_tensors(launch):
        return False
    if len(function_type(function).inputs) != len(launch.operands):
        return False
    call = build_partitioned_call(
        Builder.before(launch),
        launch.attr("func", SymbolRefAttr),
        launch.operands,
        launch,
        attrs,
        stateful=has_effects(function, context),
    )
    launch.replace_with(call.results)
    return True


def passes_tensors(call: Operation) -> bool:
    return all(isinstance(value.type, TensorType) for value in call.operands + call.results)
