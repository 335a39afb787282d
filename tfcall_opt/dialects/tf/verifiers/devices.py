"""Checks of the ops for XLA, TPUs and other runtimes, and of the lists of a parser."""

from __future__ import annotations

from math import prod

from tfcall_opt.dialects.tf.shapes.site import Site, sure
from tfcall_opt.dialects.tf.shapes.sizes import equal_shape, equal_size, expect
from tfcall_opt.dialects.tf.types import is_resource, plain_element
from tfcall_opt.dialects.tf.verifiers.checks import Check, by_shape_rule
from tfcall_opt.dialects.upstream.func.ops import referenced_signature
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, TensorType

# The functions that an op applies to pairs of elements, and whether they give a verdict.
_PAIRWISE = {
    "tf.XlaReduceWindow": {"computation": False},
    "tf.XlaSelectAndScatter": {"select": True, "scatter": False},
}
_NAME_ONE_FUNCTION = {"tf.XlaVariadicReduceV2": "reducer", "tf.XlaVariadicSort": "comparator"}


def check_functions(op: Operation, symbols: SymbolTables) -> None:
    if name := _NAME_ONE_FUNCTION.get(op.name):
        referenced_signature(op, op.attr(name, Attribute), symbols)
    for name, decides in _PAIRWISE.get(op.name, {}).items():
        if signature := referenced_signature(op, op.attr(name, Attribute), symbols):
            expect(
                len(signature.inputs) == 2, f"needs '{name}' to take 2 arguments, not {len(signature.inputs)}"
            )
            fits = not decides or signature.results == (TensorType((), I1),)
            expect(fits, f"needs '{name}' to return one tensor<i1>")


def _window(*vectors: int, padding: int) -> Check:
    """Constants have a number for each axis of the input, and the padding has two."""

    def check(op: Site) -> None:
        shape = op.operands[0].shape
        for index in [index for index in vectors if op.constants(index) is not None]:
            [length] = op.shape(index, 1)
            equal_size(length, length if shape is None else len(shape))
        if op.constants(padding) is not None:
            equal_size(op.shape(padding, 2)[1], 2)

    return check


def _convolution(op: Site) -> None:
    if all(op.constants(index) is not None for index in range(2, 7)):
        for index, rank in enumerate((1, 2, 1, 1, 0), 2):
            op.shape(index, rank)
        equal_size(op.shape(3)[1], 2)


def _variadic_reduce(op: Site) -> None:
    inputs, starts = op.op.groups("operand").values()
    expect(inputs, "needs at least one input")
    if op.name == "XlaVariadicReduce":
        dtypes = {plain_element(op.operands[index].type) for index in inputs}
        expect(len(dtypes) == 1, "needs one dtype for all its inputs")
        return
    expect(len(inputs) == len(starts), f"has {len(inputs)} inputs, but {len(starts)} initial values")
    for index in starts:
        op.shape(index, 0)
    rank = len(sure(equal_shape(*op.shapes[: len(inputs)])))
    count = len(op.attribute("dimensions_to_reduce"))
    expect(count <= rank, f"cannot reduce {count} axes of {rank}")


def _variadic_sort(op: Site) -> None:
    equal_shape(*op.shapes[:-1])
    if op.constants(-1) is not None:
        op.shape(-1, 0)


def _bounds(op: Site) -> None:
    equal_size(op.shape(1, 1)[0], len(op.shape(0)))


def _partitioned_input(op: Site) -> None:
    wanted = 1 if op.attribute("is_packed") else prod(op.attribute("partition_dims"))
    expect(len(op.operands) == wanted, f"needs {wanted} inputs, not {len(op.operands)}")


def _variable_indices(op: Site) -> None:
    count = sum(is_resource(operand.type) for operand in op.operands[:-1])
    for name, least in (("device_var_reads_indices", 0), ("device_var_updates_indices", -1)):
        indices = op.attribute(name)
        expect(len(indices) == count, f"has {count} variables, but {len(indices)} numbers in '{name}'")
        expect(min(indices, default=0) >= least, f"needs numbers of at least {least} in '{name}'")


def _program_arguments(op: Site) -> None:
    expect(
        not any(map(is_resource, op.op.operand_types + op.op.result_types)), "cannot take or give a resource"
    )
    indices = op.op.attribute("variable_arg_indices")
    fits = indices == sorted({*indices}) and all(0 <= index < len(op.operands) for index in indices)
    expect(fits, "needs 'variable_arg_indices' to be rising positions of its operands")


def _one_for_each(noun: str, *names: str) -> Check:
    def check(op: Site) -> None:
        count = len(op.operands if noun == "operand" else op.op.results)
        for name in names:
            expect(len(op.op.attribute(name)) == count, f"needs one item in '{name}' for each {noun}")

    return check


def _parsed_lists(op: Site) -> None:
    """The lists for one kind of feature are equally long."""
    counts = {name: len(indices) for name, indices in op.op.groups("result").items()}
    counts |= {"dense_defaults": len(op.operands) - 5, "num_sparse": op.op.attribute("num_sparse")}
    counts["dense_shapes"] = len(op.op.attribute("dense_shapes"))
    for kind in ("sparse", "dense", "ragged"):
        own = {name: count for name, count in counts.items() if kind in name}
        listed = ", ".join([f"{name} has {count}" for name, count in own.items()])
        expect(len({*own.values()}) == 1, f"needs one number of {kind} features, but {listed}")


CHECKS: dict[str, Check] = {
    "IfrtCall": _program_arguments,
    "ParseExampleV2": _parsed_lists,
    "PwStreamResults": _one_for_each("operand", "names"),
    "SetStaticDimensionBounds": _bounds,
    "TPUExecuteAndUpdateVariables": _variable_indices,
    "TPUPartitionedInputV2": _partitioned_input,
    "XlaBroadcastHelper XlaSetDynamicDimensionSize": by_shape_rule,
    "XlaConvV2": _convolution,
    "XlaReduceWindow": _window(2, 3, 4, 5, padding=6),
    "XlaSelectAndScatter": _window(1, 2, padding=3),
    "XlaVariadicReduce XlaVariadicReduceV2": _variadic_reduce,
    "XlaVariadicSort": _variadic_sort,
    "_TfrtGetResource": _one_for_each("result", "indices", "shared_name", "container"),
}
