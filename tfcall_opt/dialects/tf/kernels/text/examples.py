"""Kernels that parse serialized `tf.train.Example` and `SequenceExample` records."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import Array, DType, int64s, kernel, splat, zero
from tfcall_opt.dialects.tf.kernels.sparse.coordinates import sparse_rows, splits_of
from tfcall_opt.ir.spelling import from_bytes, to_bytes
from tfcall_opt.ir.types import Shape

# The fields of each message, numbered from one. An Example is a SequenceExample without lists.
_MESSAGES = {
    "Record": "context:Features lists:Lists",
    "Features": "*entries:FeatureEntry",
    "FeatureEntry": "key:bytes value:Feature",
    "Lists": "*entries:ListEntry",
    "ListEntry": "key:bytes value:Steps",
    "Steps": "*steps:Feature",
    "Feature": "string:Strings float32:Floats int64:Integers",
    "Strings": "*values:bytes",
    "Floats": "*values:float",
    "Integers": "*values:int64",
}


@cache
def _record_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file: Any = descriptor_pb2.FileDescriptorProto(name="records.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (label, _, kind) in enumerate([field.partition(":") for field in fields.split()], 1):
            field = message.field.add(name=label.lstrip("*"), number=number)
            field.label = field.LABEL_REPEATED if label[0] == "*" else field.LABEL_OPTIONAL
            field.type = field.TYPE_MESSAGE if kind in _MESSAGES else getattr(field, f"TYPE_{kind.upper()}")
            if kind in _MESSAGES:
                field.type_name = kind
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Record"))


def _values(feature: Any, key: bytes, dtype: DType) -> list[Any] | None:
    """None for a feature that is absent, or holds no list."""
    for field, content in feature.ListFields() if feature else ():
        wanted = "string" if dtype.hasobject else dtype.name
        require(field.name == wanted, "needs {!r} as {}, not {}", from_bytes(key), wanted, field.name)
        return [*content.values]
    return None


def _splits(rows: Sequence[Sequence[Any]]) -> Array:
    return splits_of([*map(len, rows)])


def _stacked(rows: Sequence[Sequence[Any]], key: bytes, shape: Shape, filler: Array) -> Array:
    """Each row holds any number of tensors of this shape, and is filled up to the longest."""
    sizes = [size or 0 for size in shape]
    step = math.prod(sizes)
    require(
        step and not any(len(row) % step for row in rows),
        "needs {!r} in pieces of shape {}",
        from_bytes(key),
        sizes,
    )
    longest = max(map(len, rows), default=0)
    result = splat(filler.reshape(()), (len(rows), longest)).copy()
    for target, row in zip(result, rows, strict=True):
        target[: len(row)] = numpy.array(row, filler.dtype)
    return result.reshape(len(rows), longest // step, *sizes)


class _Columns(NamedTuple):
    """The keys of the features that are wanted in each form, in the order of the results."""

    sparse: Sequence[bytes]
    dense: Sequence[bytes]
    ragged: Sequence[bytes]
    shapes: Sequence[Shape | None]  # of the dense ones


class _Batch:
    """Parsed records. The results for one that came as a scalar have no axis for the batch."""

    def __init__(self, serialized: Array, dtypes: Sequence[DType]) -> None:
        from google.protobuf.message import DecodeError

        require(serialized.ndim <= 1)
        try:
            records = [*map(_record_class().FromString, serialized.flat)]
        except DecodeError:
            raise NotEvaluableError("cannot parse a record") from None
        self.contexts = [{entry.key: entry.value for entry in record.context.entries} for record in records]
        self.lists = [{entry.key: entry.value.steps for entry in record.lists.entries} for record in records]
        self.is_single, self.dtypes, self.results = not serialized.ndim, dtypes, list[Array]()

    def _typed(self, keys: Sequence[bytes], skipped: int = 0) -> Iterator[tuple[bytes, DType]]:
        """With the dtypes of the results that come next, after so many."""
        return zip(keys, self.dtypes[len(self.results) + skipped :], strict=False)

    def _add_sparse(self, tensors: Sequence[Sequence[Array]]) -> None:
        self.results += [indices[:, self.is_single :] for indices, _, _ in tensors]
        self.results += [values for _, values, _ in tensors]
        self.results += [shape[self.is_single :] for _, _, shape in tensors]

    def _add_dense(self, tensors: Sequence[Array]) -> None:
        self.results += [x[0, ...] if self.is_single else x for x in tensors]

    def _rows(self, key: bytes, dtype: DType) -> list[list[Any]]:
        return [_values(context.get(key), key, dtype) or [] for context in self.contexts]

    def _steps(self, key: bytes, dtype: DType) -> list[list[list[Any]]]:
        return [[_values(step, key, dtype) or [] for step in lists.get(key, ())] for lists in self.lists]

    def _dense(self, key: bytes, shape: Shape | None, default: Array) -> Array:
        require(shape is not None)
        assert shape is not None
        if shape[:1] == (None,):
            return _stacked(self._rows(key, default.dtype), key, shape[1:], default)
        sizes, rows = [size or 0 for size in shape], []
        for context in self.contexts:
            row = _values(context.get(key), key, default.dtype)
            require(
                row is not None or default.size,
                "needs the feature {!r}, which a record lacks",
                from_bytes(key),
            )
            rows.append(default.ravel().tolist() if row is None else row)
            require(
                len(rows[-1]) == math.prod(sizes),
                "needs {!r} in shape {}, not as {} values",
                from_bytes(key),
                sizes,
                len(rows[-1]),
            )
        return numpy.array(rows, default.dtype).reshape(len(rows), *sizes)

    def read_context(self, columns: _Columns, defaults: Sequence[Array]) -> list[Array]:
        sparse, dense, ragged, shapes = columns
        self._add_sparse(
            [sparse_rows(self._rows(key, dtype), dtype) for key, dtype in self._typed(sparse, len(sparse))]
        )
        self._add_dense([self._dense(*column) for column in zip(dense, shapes, defaults, strict=True)])
        found = [(self._rows(key, dtype), dtype) for key, dtype in self._typed(ragged)]
        self.results += [sparse_rows(rows, dtype)[1] for rows, dtype in found]
        self.results += [_splits(rows) for rows, _ in found]
        return self.results

    def _sparse_steps(self, key: bytes, dtype: DType) -> list[Array]:
        records = self._steps(key, dtype)
        steps, _, outer = sparse_rows([range(len(record)) for record in records], numpy.int64)
        inner, values, shape = sparse_rows([step for record in records for step in record], dtype)
        return [numpy.column_stack([steps[inner[:, 0]], inner[:, 1]]), values, numpy.append(outer, shape[1])]

    def _dense_steps(self, key: bytes, dtype: DType, shape: Shape | None, is_optional: bool) -> Array:
        records, size = self._steps(key, dtype), math.prod([size or 0 for size in shape or ()])
        is_there = is_optional or all(key in lists for lists in self.lists)
        require(is_there, "needs the feature list {!r}, which a record lacks", from_bytes(key))
        require(
            all(len(step) == size for record in records for step in record),
            "needs {} values in each step of {!r}",
            size,
            from_bytes(key),
        )
        return _stacked(
            [[item for step in record for item in step] for record in records], key, shape or (), zero(dtype)
        )

    def read_lists(
        self, columns: _Columns, optional: Sequence[bytes], has_lengths: bool = True
    ) -> list[Array]:
        sparse, dense, ragged, shapes = columns
        self._add_sparse([self._sparse_steps(key, dtype) for key, dtype in self._typed(sparse, len(sparse))])
        typed = zip(self._typed(dense), shapes, strict=True)
        self._add_dense(
            [self._dense_steps(key, dtype, shape, key in optional) for (key, dtype), shape in typed]
        )
        self._add_dense(
            [int64s([len(lists.get(key, ())) for lists in self.lists]) for key in dense if has_lengths]
        )
        found = [(self._steps(key, dtype), dtype) for key, dtype in self._typed(ragged)]
        steps = [[step for record in records for step in record] for records, _ in found]
        self.results += [sparse_rows(rows, dtype)[1] for rows, (_, dtype) in zip(steps, found, strict=True)]
        self.results += [*[_splits(records) for records, _ in found], *map(_splits, steps)]
        return self.results


def _keys(*tensors: Array) -> list[bytes]:
    return [key for x in tensors for key in x.flat]


@kernel("ParseExampleV2")
def _parse(
    serialized: Array,
    names: Array,
    sparse: Array,
    dense: Array,
    ragged: Array,
    *defaults: Array,
    dtypes: list[DType],
    dense_shapes: list[Shape | None],
) -> list[Array]:
    return _Batch(serialized, dtypes).read_context(
        _Columns(_keys(sparse), _keys(dense), _keys(ragged), dense_shapes), defaults
    )


@kernel("ParseExample")
def _parse_by_scalar_keys(
    serialized: Array, names: Array, *rest: Array, dtypes: list[DType], dense_shapes: list[Shape | None]
) -> list[Array]:
    require(serialized.ndim == 1)
    sparse, keys = len(rest) - 2 * len(dense_shapes), len(rest) - len(dense_shapes)
    columns = _Columns(_keys(*rest[:sparse]), _keys(*rest[sparse:keys]), (), dense_shapes)
    return _Batch(serialized, dtypes).read_context(columns, rest[keys:])


@kernel("ParseSingleExample")
def _parse_one(
    serialized: Array,
    *defaults: Array,
    dtypes: list[DType],
    sparse_keys: list[str],
    dense_keys: list[str],
    dense_shapes: list[Shape | None],
) -> list[Array]:
    columns = _Columns([*map(to_bytes, sparse_keys)], [*map(to_bytes, dense_keys)], (), dense_shapes)
    return _Batch(serialized.reshape(()), dtypes).read_context(columns, defaults)


@kernel("ParseSequenceExampleV2")
def _parse_sequences(
    serialized: Array,
    names: Array,
    *rest: Array,
    dtypes: list[DType],
    context_dense_shapes: list[Shape | None],
    feature_list_dense_shapes: list[Shape | None],
) -> list[Array]:
    keys, batch = [*map(_keys, rest[:6])], _Batch(serialized, dtypes)
    batch.read_context(_Columns(keys[0], keys[1], keys[2], context_dense_shapes), rest[7:])
    optional = [key for key, is_optional in zip(keys[4], rest[6].flat, strict=True) if is_optional]
    return batch.read_lists(_Columns(keys[3], keys[4], keys[5], feature_list_dense_shapes), optional)


@kernel("ParseSingleSequenceExample")
def _parse_one_sequence(
    serialized: Array,
    optional: Array,
    *rest: Array,
    dtypes: list[DType],
    context_sparse_types: Sequence[DType] = (),
    context_dense_shapes: list[Shape | None],
    feature_list_sparse_types: Sequence[DType] = (),
    feature_list_dense_shapes: list[Shape | None],
) -> list[Array]:
    groups = context_sparse_types, context_dense_shapes, feature_list_sparse_types, feature_list_dense_shapes
    ends, batch = [*accumulate(map(len, groups), initial=0)], _Batch(serialized.reshape(()), dtypes)
    keys = [_keys(*rest[ends[at] : ends[at + 1]]) for at in range(4)]
    batch.read_context(_Columns(keys[0], keys[1], (), context_dense_shapes), rest[ends[4] : -1])
    return batch.read_lists(
        _Columns(keys[2], keys[3], (), feature_list_dense_shapes), _keys(optional), has_lengths=False
    )
