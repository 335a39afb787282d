"""Making calls out of launches and constant branches, without losing an effect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.analysis.effects import function_effects
from tfcall_opt.dialects.tf.ops import PARTITIONED_CALL, STATEFUL_CALL, device_and_underscored
from tfcall_opt.ir.attributes import TRUE, ArrayAttr, StringAttr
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


def _build_call(
    build: Builder,
    callee: Attribute,
    arguments: Sequence[Value],
    replacing: Operation,
    attrs: Mapping[str, Attribute],
    *,
    stateful: bool,
) -> list[Value]:
    """A `tf.PartitionedCall` is erased when unused, so only a callee without effects may get one."""
    info = STATEFUL_CALL if stateful else PARTITIONED_CALL
    return build.create(
        info, arguments, replacing.result_types, {**attrs, **_NO_CONFIGURATION, "f": callee}
    ).results


def call_known_branch(case: Operation, rewriter: Rewriter) -> bool:
    """Call the branch of a `tf.Case` that a constant selects; out of range means the last."""
    selector, *arguments = case.operands
    index = constant_int(selector)
    if index is None:
        return False
    branches = case.attr("branches", ArrayAttr)
    callee = branches[index if 0 <= index < len(branches) else -1]
    function = rewriter.context.symbols.resolve(case, callee.symbols[0])
    is_promised = case.attrs.get("is_stateless") is TRUE and not (function and has_body(function))
    stateful = not is_promised and has_effects(function, rewriter.context)
    rewriter.replace(
        case,
        _build_call(
            rewriter.before(case), callee, arguments, case, device_and_underscored(case), stateful=stateful
        ),
    )
    return True


def call_known_side(branch: Operation, rewriter: Rewriter) -> bool:
    """Call the side of a `tf.If` that a constant selects."""
    selector, *arguments = branch.operands
    condition, constant = constant_int(selector), dense_constant(selector)
    # A condition that is not a scalar is true whenever it has elements, whatever they are.
    if condition is None or constant is None or (constant.type.shape and not condition):
        return False
    callee = branch.attrs.by_name["then_branch" if condition else "else_branch"]
    function = rewriter.context.symbols.resolve(branch, callee.symbols[0])
    stateful = branch.attrs.get("is_stateless") is not TRUE or (
        function is not None and has_body(function) and has_effects(function, rewriter.context)
    )
    rewriter.replace(
        branch,
        _build_call(
            rewriter.before(branch),
            callee,
            arguments,
            branch,
            device_and_underscored(branch),
            stateful=stateful,
        ),
    )
    return True


def call_launched_function(launch: Operation, context: Context) -> bool:
    """Replace a `tf_device.launch_func` by a call on its device, unless no valid call could stand there."""
    callee = launch.attr("func", SymbolRefAttr)
    function = context.symbols.resolve(launch, callee)
    if function is None or "function_type" not in function.attrs:
        return False
    are_tensors = all(isinstance(value.type, TensorType) for value in launch.operands + launch.results)
    if not are_tensors or len(function_type(function).inputs) != len(launch.operands):
        return False
    attrs = {"device": launch.attr("device", StringAttr)}
    results = _build_call(
        Builder.before(launch),
        callee,
        launch.operands,
        launch,
        attrs,
        stateful=has_effects(function, context),
    )
    launch.replace_with(results)
    return True
