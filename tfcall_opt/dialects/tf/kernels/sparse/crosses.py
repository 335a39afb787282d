"""Kernels that cross features: in each row, every way to take one value from each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise, product
from typing import Any

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, kernel, scalar
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import (
    checked_shape,
    require_splits,
    sparse_rows,
    splits_of,
)
from tfcall_opt.dialects.tf.kernels.sparse.sets import groups_of
from tfcall_opt.dialects.tf.kernels.text.hashing import chained, fingerprint

# The values of one feature, in each row.
Column = list[list[Any]]
Cross = Callable[[Sequence[Any]], Any]


def _sparse_column(indices: Array, values: Array, shape: Array) -> Column:
    height, _ = checked_shape(indices, values, shape)
    groups = groups_of(indices, values)
    return [groups[row,] for row in range(height)]


def _dense_column(x: Array) -> Column:
    require(x.ndim == 2)
    rows: Column = x.tolist()
    return rows


def _columns(operands: Sequence[Array], sparse: int) -> list[Column]:
    parts = (operands[at * sparse : (at + 1) * sparse] for at in range(3))
    return [*map(_sparse_column, *parts), *map(_dense_column, operands[3 * sparse :])]


def _crossed(columns: Sequence[Column], cross: Cross) -> Column:
    require(len({*map(len, columns)}) <= 1, "needs features of one batch size")
    return [[*map(cross, product(*row))] for row in zip(*columns, strict=True)]


def _joining(separator: bytes) -> Cross:
    return lambda items: separator.join([item if isinstance(item, bytes) else b"%d" % item for item in items])


def _hashing(key: int, buckets: int) -> Cross:
    def cross(items: Sequence[Any]) -> int:
        hashes = [fingerprint(item) if isinstance(item, bytes) else item for item in items]
        return reduce(chained, hashes, key) % (buckets or 2**63 - 1)

    return cross


@kernel("SparseCross")
def _cross(
    *operands: Array, dtypes: list[DType], N: int, hashed_output: bool, num_buckets: int, hash_key: int
) -> list[Array]:
    cross = _hashing(hash_key, num_buckets) if hashed_output else _joining(b"_X_")
    return sparse_rows(_crossed(_columns(operands, N), cross), dtypes[1])


@kernel("SparseCrossV2")
def _cross_as_text(*operands: Array, N: int) -> list[Array]:
    return sparse_rows(_crossed(_columns(operands[:-1], N), _joining(scalar(operands[-1]))))


@kernel("RaggedCross")
def _cross_ragged(
    *operands: Array, dtype: DType, input_order: str, hashed_output: bool, num_buckets: int, hash_key: int
) -> list[Array]:
    ragged, sparse, columns = input_order.count("R"), input_order.count("S"), list[Column]()
    for values, splits in zip(operands[:ragged], operands[ragged:], strict=False):
        require_splits(splits, len(values))
        columns.append([values[start:stop].tolist() for start, stop in pairwise(splits.tolist())])
    columns += _columns(operands[2 * ragged :], sparse)
    by_kind = {"R": iter(columns), "S": iter(columns[ragged:]), "D": iter(columns[ragged + sparse :])}
    require(len(columns) == len(input_order) and {*input_order} <= by_kind.keys())
    cross = _hashing(hash_key, num_buckets) if hashed_output else _joining(b"_X_")
    rows = _crossed([next(by_kind[kind]) for kind in input_order], cross)
    return [sparse_rows(rows, dtype)[1], splits_of([*map(len, rows)])]
