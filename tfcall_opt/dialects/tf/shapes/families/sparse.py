"""Sparse and ragged tensors, each of which travels as several dense ones."""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.signatures import apply_signature, signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
    unknown_sizes,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    product,
)

signatures(
    {
        "-> [@1]": "SparseToDense",
        "[n r] [n] [r] -> [n r] [n]": "SparseReorder",
        "[n ?] * [r] -> [n r] [r]": "SparseReshape",
        "[? r] * [r] -> [? r] [?] [r]": "SparseAdd SparseSlice",
        "[n ?] [n] -> [n]": "SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul SparseSoftmax",
        "* * * [...] -> [...]": "SparseTensorDenseAdd",
        "-> [? 2] [?] [2]": "SparseCross SparseCrossHashed SparseCrossV2",
        "-> [? ?] [?] [?]": """DenseToDenseSetOperation DenseToSparseSetOperation DeserializeManySparse
            DeserializeSparse SparseConcat SparseToSparseSetOperation""",
        "-> [?] [?]": "RaggedCross RaggedRange",
    }
)


@rule("SparseFillEmptyRows")
def _fill_empty_rows(op: Site) -> list[Learned]:
    indices, values, positions = apply_signature("[n r] [n] [r] -> [? r] [?] [n]", op)
    return [indices, values, (op.operands[2].elements or (UNKNOWN,))[:1], positions]


@rule("SparseTensorDenseMatMul")
def _sparse_product(op: Site) -> Learned:
    return (op.integers(2, 2)[bool(op.attribute("adjoint_a"))], op.shape(3, 2)[not op.attribute("adjoint_b")])


@rule("RaggedTensorToTensor")
def _ragged_to_dense(op: Site) -> Learned:
    """A shape of -1, or a size of -1 in it, asks for as much as the rows need."""
    levels = sum(kind != "FIRST_DIM_SIZE" for kind in op.attribute("row_partition_types"))
    values, stated = op.operands[1].shape, op.operands[0].shape
    needed = (
        unknown_sizes(levels + 1) + values[1:] if values else unknown_sizes(stated[0] if stated else None)
    )
    if stated != (len(needed),):
        return needed
    return tuple([a if b == -1 else b for a, b in zip(needed, op.integers(0), strict=True)])


@rule("RaggedTensorToSparse")
def _ragged_to_sparse(op: Site) -> list[Learned]:
    values = op.operands[-1].shape
    rank = UNKNOWN if values is None else len(values) + len(op.operands) - 1
    count = UNKNOWN if values is None else product(values)
    return [(count, rank), (count,), (rank,)]


@rule("RaggedGather")
def _ragged_gather(op: Site) -> list[Learned]:
    values = op.operands[-2].shape
    return [*op.each_result((UNKNOWN,))[1:], (UNKNOWN, *values[1:]) if values else None]
