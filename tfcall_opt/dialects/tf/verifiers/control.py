"""The structural rules of TensorFlow's calls and control flow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from tfcall_opt.analysis.verify import Verifier
from tfcall_opt.dialects.tf.control_flow import (
    BRANCHES,
    CASES,
    FUNCTIONAL_FORMS,
    LOOPS,
    REGION_FORMS,
    function_attributes,
    function_names,
    passed_values,
)
from tfcall_opt.dialects.tf.ops import YIELD, tf
from tfcall_opt.dialects.tf.types import cast_compatible, elements_compatible
from tfcall_opt.dialects.upstream.func.ops import referenced_signature
from tfcall_opt.ir.attributes import ArrayAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, I32, TensorType, Type, element_of

Types = Sequence[Type]


def _verifies(names: Iterable[str]) -> Callable[[Verifier], Verifier]:
    return tf.verifies(*[name.removeprefix("tf.") for name in names])


def _check_compatible(
    op: Operation, first: tuple[str, Types], second: tuple[str, Types], shapes: bool = True
) -> None:
    (first_name, first_types), (second_name, second_types) = first, second
    if first_types == second_types:
        return
    if len(first_types) != len(second_types):
        raise op.error(f"has {len(first_types)} {first_name}, but {len(second_types)} {second_name}")
    for index, (a, b) in enumerate(zip(first_types, second_types, strict=True)):
        if not (cast_compatible(a, b) if shapes else elements_compatible(element_of(a), element_of(b))):
            raise op.error(f"has {a} at index {index} of its {first_name}, but {b} in its {second_name}")


@_verifies(FUNCTIONAL_FORMS)
def _functions_are_named(op: Operation, symbols: SymbolTables) -> None:
    if not function_names(op):
        is_empty = op.attrs.get("branches") is ArrayAttr(())
        names = " and ".join([f"'{name}'" for name in function_attributes(op)])
        raise op.error(
            "needs at least one branch" if is_empty else f"needs a symbol for each function in {names}"
        )
    if not op.operands and op.name in BRANCHES:
        raise op.error("has 0 operands, but needs at least 1")


@_verifies([name for name in FUNCTIONAL_FORMS if "Stateless" in name])
def _values_are_tensors(op: Operation, symbols: SymbolTables) -> None:
    """These are not in MLIR's dialect, and so have no row of constraints."""
    for value in op.operands + op.results:
        if not isinstance(value.type, TensorType):
            raise op.error(f"takes and returns only tensors, not {value.type}")


@tf.verifies("PartitionedCall", "StatefulPartitionedCall", "LegacyCall", "TPUPartitionedCall")
def _call_matches_callee(call: Operation, symbols: SymbolTables) -> None:
    callee = call.attr("f", SymbolRefAttr)
    signature = referenced_signature(call, callee, symbols)
    count = len(passed_values(call))
    if signature and count != len(signature.inputs):
        raise call.error(f"passes {count} arguments, but {callee} takes {len(signature.inputs)}")


@tf.verifies("BatchFunction", "XlaCallModule")
def _functions_are_defined(op: Operation, symbols: SymbolTables) -> None:
    named = op.attrs.get("f" if op.name == "tf.BatchFunction" else "function_list")
    for reference in named.symbols if named else ():
        referenced_signature(op, reference, symbols)


@_verifies([*CASES, "IfRegion"])
def _selector_is_scalar(op: Operation, symbols: SymbolTables) -> None:
    type, element = op.operands[0].type, I1 if op.name == "tf.IfRegion" else I32
    if not isinstance(type, TensorType) or type.element is not element or type.shape:
        raise op.error(f"selects by a scalar tensor of {element}, not by {type}")


@_verifies(BRANCHES - REGION_FORMS)
def _branches_match(op: Operation, symbols: SymbolTables) -> None:
    inputs: dict[Types, str] = {}
    for branch in function_names(op):
        if signature := referenced_signature(op, branch, symbols):
            inputs[signature.inputs] = f"arguments of {branch}"
            _check_compatible(
                op, ("inputs", op.operand_types[1:]), (inputs[signature.inputs], signature.inputs)
            )
            _check_compatible(op, ("results", op.result_types), (f"results of {branch}", signature.results))
    for first, second in combinations(inputs, 2):
        _check_compatible(op, (inputs[first], first), (inputs[second], second))


@_verifies(REGION_FORMS)
def _regions_end_with_yield(op: Operation, symbols: SymbolTables) -> None:
    if not op.regions:
        raise op.error("needs at least one region")
    for region in op.regions:
        end = region.blocks[0].terminator
        if end.info is not YIELD:
            is_misplaced = end.info.parents or not end.info.is_terminator
            raise (end if is_misplaced else op).error(
                f"is not valid: a region of {op.name} must end with tf.Yield"
            )


@_verifies(BRANCHES & REGION_FORMS)
def _regions_yield_the_results(op: Operation, symbols: SymbolTables) -> None:
    for index, region in enumerate(op.regions):
        yielded = region.blocks[0].terminator.operand_types
        _check_compatible(op, ("results", op.result_types), (f"values from region #{index}", yielded))


def _check_loop(op: Operation, condition_inputs: Types, body_inputs: Types, body_results: Types) -> None:
    """With `shape_invariant`, the first values may differ in shape from those of later rounds."""
    inputs, results = ("inputs", op.operand_types), ("results", op.result_types)
    inner = [("condition arguments", condition_inputs), ("body arguments", body_inputs)]
    shapes = "shape_invariant" not in op.attrs and op.info.registered
    _check_compatible(op, inputs, results, shapes)
    for arguments in inner:
        _check_compatible(op, inputs, arguments)
    for first, second in combinations([results, ("body results", body_results), *inner], 2):
        _check_compatible(op, first, second, shapes or first is not results or second[0] == "body results")


@_verifies(LOOPS - REGION_FORMS)
def _loop_functions_match(op: Operation, symbols: SymbolTables) -> None:
    condition, body = (referenced_signature(op, name, symbols) for name in function_names(op))
    if condition and len(condition.results) != 1:
        raise op.error("needs its condition to return exactly one value")
    if condition and body:
        _check_loop(op, condition.inputs, body.inputs, body.results)


@tf.verifies("WhileRegion")
def _loop_regions_match(op: Operation, symbols: SymbolTables) -> None:
    condition, body = (region.blocks[0] for region in op.regions)
    yielded = condition.terminator.operands
    if not yielded or yielded[0].type is not TensorType((), I1):
        raise op.error("needs its condition to yield a tensor<i1> first")
    if yielded[1:] not in ([], condition.arguments):
        raise op.error("needs its condition to yield all its arguments after the tensor<i1>, or none")
    _check_loop(op, condition.argument_types, body.argument_types, body.terminator.operand_types)
