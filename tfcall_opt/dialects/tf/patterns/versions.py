"""Ops that have a later version, which does the same or more."""

from __future__ import annotations

from tfcall_opt.dialects.tf.ops import device_and_underscored, rewrite_as, tf
from tfcall_opt.dialects.tf.patterns.matching import made_by, new_constant, static_shape
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import FALSE, TRUE, IntegerAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseArrayAttr, is_numeric
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import F32, I32, I64, FloatType, IntegerType, TensorType, Type, element_of
from tfcall_opt.rewrite.respelling import respelling
from tfcall_opt.rewrite.rewriter import Rewriter

# Those that keep their operands and attributes: the later version, and the attributes that it adds.
_SUCCESSORS: dict[str, tuple[str, dict[str, Attribute]]] = {
    "MatrixSetDiagV2": ("MatrixSetDiagV3", {"align": StringAttr("LEFT_LEFT")}),
    "QuantizeAndDequantizeV2": ("QuantizeAndDequantizeV4", {}),
    "Variable": ("VariableV2", {}),
    "XlaConv": ("XlaConvV2", {"batch_group_count": IntegerAttr(1)}),
}
_MAIN_DIAGONAL = StringAttr("RIGHT_LEFT")


def _own_attributes(op: Operation) -> dict[str, Attribute]:
    """With the defaults spelled out."""
    values = {name: op.attrs.by_name.get(name, op.info.default(name)) for name in op.info.inherent}
    return {name: value for name, value in values.items() if value is not None}


@tf.canonicalizes("Add")
@respelling
def current_add(op: Operation, rewriter: Rewriter) -> bool:
    """`tf.Add` differs from `tf.AddV2` only in also joining strings."""
    if not is_numeric(element_of(op.result.type)):
        return False
    rewrite_as(op, "AddV2", op.operands, rewriter)
    return True


@tf.canonicalizes("BiasAddV1")
def current_bias_add(op: Operation, rewriter: Rewriter) -> bool:
    rewrite_as(op, "BiasAdd", op.operands, rewriter, data_format=StringAttr("NHWC"))
    return True


@tf.canonicalizes("BatchMatMul")
def current_batch_product(op: Operation, rewriter: Rewriter) -> bool:
    """`tf.BatchMatMulV2` also broadcasts, which makes no difference to operands with the same batch."""
    first, second = map(static_shape, op.operands)
    if first is None or second is None or first[:-2] != second[:-2]:
        return False
    flags = {name: TRUE if op.attribute(name) else FALSE for name in ("adj_x", "adj_y", "grad_x", "grad_y")}
    rewrite_as(op, "BatchMatMulV2", op.operands, rewriter, **flags)
    return True


@tf.canonicalizes("Concat")
def current_concat(op: Operation, rewriter: Rewriter) -> bool:
    rewrite_as(op, "ConcatV2", [*op.operands[1:], op.operands[0]], rewriter)
    return True


@tf.canonicalizes("Gather")
def current_gather(op: Operation, rewriter: Rewriter) -> bool:
    operands = [*op.operands, new_constant(op, rewriter, (), [0])]
    rewrite_as(op, "GatherV2", operands, rewriter, batch_dims=IntegerAttr(0))
    return True


@tf.canonicalizes(*_SUCCESSORS)
@respelling
def current_version(op: Operation, rewriter: Rewriter) -> bool:
    name, added = _SUCCESSORS[op.name.removeprefix("tf.")]
    rewrite_as(op, name, op.operands, rewriter, **_own_attributes(op), **added)
    return True


@tf.canonicalizes("MatrixDiag")
@respelling
def current_diagonal(op: Operation, rewriter: Rewriter) -> bool:
    element = element_of(op.result.type)
    if not isinstance(element, IntegerType | FloatType):
        return False
    offset, any_size = new_constant(op, rewriter, (), [0]), new_constant(op, rewriter, (), [-1])
    operands = [op.operands[0], offset, any_size, any_size, new_constant(op, rewriter, (), [0], element)]
    rewrite_as(op, "MatrixDiagV3", operands, rewriter, align=_MAIN_DIAGONAL)
    return True


@tf.canonicalizes("MatrixSetDiag")
@respelling
def current_set_diagonal(op: Operation, rewriter: Rewriter) -> bool:
    operands = [*op.operands, new_constant(op, rewriter, (), [0])]
    rewrite_as(op, "MatrixSetDiagV3", operands, rewriter, align=_MAIN_DIAGONAL)
    return True


@tf.canonicalizes("BatchToSpace")
@respelling
def current_batch_to_space(op: Operation, rewriter: Rewriter) -> bool:
    """The later op takes any rank, so one that is not known might not be refused."""
    source, crops = op.operands
    if source.type.shape is None:
        return False
    block = new_constant(op, rewriter, (2,), [op.attribute("block_size")] * 2, I64)
    rewrite_as(op, "BatchToSpaceND", [source, block, crops], rewriter)
    return True


@tf.canonicalizes("XlaReduce", "XlaVariadicReduce")
@respelling
def current_reduction(op: Operation, rewriter: Rewriter) -> bool:
    halves = DenseArrayAttr(I32, (len(op.operands) // 2,) * 2)
    attrs = {**_own_attributes(op), "operandSegmentSizes": halves}
    rewrite_as(op, "XlaVariadicReduceV2", op.operands, rewriter, **attrs)
    return True


def _with_another_result(
    op: Operation, name: str, type: Type, attrs: dict[str, Attribute], rewriter: Rewriter
) -> bool:
    types = [*op.result_types, type]
    rewriter.replace(op, rewriter.before(op).create(tf.op(name), op.operands, types, attrs).results[:-1])
    return True


@tf.canonicalizes("FusedBatchNorm")
@respelling
def current_batch_norm(op: Operation, rewriter: Rewriter) -> bool:
    """The reserved results are for the gradient of the same version."""
    return not any(result.uses for result in op.results[3:]) and _with_another_result(
        op, "FusedBatchNormV3", TensorType(None, F32), dict(op.attrs.entries), rewriter
    )


@tf.canonicalizes("NonMaxSuppressionV3")
@respelling
def current_suppression(op: Operation, rewriter: Rewriter) -> bool:
    attrs = {**device_and_underscored(op), "pad_to_max_output_size": FALSE}
    return _with_another_result(op, "NonMaxSuppressionV4", TensorType((), I32), attrs, rewriter)


@tf.canonicalizes("InitializeTableFromTextFile", "LookupTableFind", "LookupTableSize")
@respelling
def current_table(op: Operation, rewriter: Rewriter) -> bool:
    """Both versions find a table by its shared name. Without one, a new op would make another table."""
    table = made_by(op.operands[0], "tf.HashTable")
    if table is None or not table.attribute("shared_name"):
        return False
    attrs, handle = device_and_underscored(op) | _own_attributes(table), TensorType((), TfType("resource"))
    handles = rewriter.before(op).create(tf.op("HashTableV2"), (), [handle], attrs).results
    name = f"{op.name.removeprefix('tf.')}V2"
    rewrite_as(op, name, [*handles, *op.operands[1:]], rewriter, **_own_attributes(op))
    return True
