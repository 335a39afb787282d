"""Cases for sparse and ragged tensors, and sets."""

import numpy

from kernels.cases.dice import ints, longs, makes, strings


def _sparse(d, shape=None, dtype=None):
    shape = d.sizes(d.randint(1, 3)) if shape is None else shape
    indices = longs(numpy.argwhere(d.picks([True, False], shape, "bool")))
    return [indices, d.tensor([len(indices)], dtype), longs(shape)]


def _shuffled(d, sparse):
    order = d.sample(range(len(sparse[1])), len(sparse[1]))
    return [sparse[0][order], sparse[1][order], sparse[2]]


@makes("SparseReorder")
def _reorder(d):
    return _shuffled(d, _sparse(d))


@makes("SparseReduceMax SparseReduceMaxSparse SparseReduceSum SparseReduceSumSparse")
def _reduce(d):
    x = _sparse(d)
    return [*x, ints([d.axis(len(x[2])) for _ in range(d.randint(0, 2))])], d.flags("keep_dims")


@makes("SparseTensorDenseAdd SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul")
def _with_dense(d):
    x = _sparse(d)
    shape = d.narrowed(x[2].tolist()) if "Cwise" in d.name else x[2].tolist()
    return [*x, d.between(1, 5, shape) if d.name.endswith("Div") else d.tensor(shape)]


@makes("SparseAdd SparseSparseMaximum SparseSparseMinimum")
def _of_two(d):
    x = _sparse(d)
    threshold = numpy.array(d.choice([0, 2]), x[1].dtype).real
    return [*x, *_sparse(d, x[2].tolist()), *[threshold] * (d.name == "SparseAdd")]


@makes("SparseSoftmax")
def _softmax(d):
    return _sparse(d, d.sizes(d.randint(2, 3)))


@makes("SparseTensorDenseMatMul")
def _product(d):
    (rows, inner, columns), attrs = d.sizes(3), d.flags("adjoint_a adjoint_b")
    a = _sparse(d, [inner, rows] if attrs["adjoint_a"] else [rows, inner])
    return [*a, d.tensor([columns, inner] if attrs["adjoint_b"] else [inner, columns])], attrs


def _weights(d, count):
    """And whether the output is binary."""
    weights = d.between(1, 5, [d.choice([0, count])], d.dtype if "Bincount" in d.name else "float32")
    return weights, {"binary_output": not weights.size and d.flag()}


@makes("SparseBincount SparseCountSparseOutput")
def _count_sparse(d):
    indices, values, shape = _sparse(d, d.sizes(d.randint(1, 2)))
    weights, attrs = _weights(d, len(values))
    counted = [indices, d.indices(values.shape, 5).clip(0), shape]
    return (
        ([*counted, ints(d.below(6)), weights], attrs)
        if "Bincount" in d.name
        else ([*counted, weights], attrs | _lengths(d))
    )


@makes("RaggedBincount RaggedCountSparseOutput")
def _count_ragged(d):
    count = d.randint(0, 7)
    counted, (weights, attrs) = [d.splits(count), d.indices([count], 5)], _weights(d, count)
    return (
        ([*counted, ints(d.below(6)), weights], attrs)
        if "Bincount" in d.name
        else ([*counted, weights], attrs | _lengths(d))
    )


@makes("DenseCountSparseOutput")
def _count_dense(d):
    values = d.indices(d.sizes(d.randint(1, 2)), 5)
    weights, attrs = _weights(d, values.size)
    return [values, weights.reshape(values.shape) if weights.size else weights], attrs | _lengths(d)


def _lengths(d):
    return {"minlength": d.choice([-1, 2, 7]), "maxlength": d.choice([-1, -1, 3, 7])}


@makes("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation")
def _sets(d):
    outer, operands = d.sizes(d.randint(1, 2), 2), []
    for form in d.name.removesuffix("SetOperation").split("To"):
        shape = [*outer, d.randint(1, 4)]
        operands += [d.tensor(shape)] if form == "Dense" else _sparse(d, shape)
    return operands, {"set_operation": d.choice(["a-b", "b-a", "intersection", "union"])}


@makes("SetSize")
def _set_size(d):
    x = _sparse(d, d.sizes(d.randint(2, 3)))
    return _shuffled(d, x) if d.random() < 0.1 else x


@makes("EditDistance")
def _edit_distance(d):
    rows = d.randint(1, 3)
    return [*_sparse(d, [rows, 5], "string"), *_sparse(d, [rows, 4], "string")], d.flags("normalize")


@makes("SparseReshape")
def _reshape(d):
    indices, _, shape = _sparse(d)
    return [indices, shape, longs([d.choice([size, size, -1]) for size in shape[::-1]] + [1] * d.flag())]


@makes("SparseConcat")
def _concat(d):
    shape = d.sizes(d.randint(1, 3), 3)
    axis = d.randint(-len(shape), len(shape) - 1)
    parts = [
        _sparse(d, [d.randint(1, 3) if at == axis % len(shape) else n for at, n in enumerate(shape)])
        for _ in "ab"
    ]
    return [*map(list, zip(*parts, strict=True))], {"concat_dim": axis}


@makes("SparseSlice")
def _slice(d):
    x = _sparse(d)
    return [*x, longs([d.randint(0, 2) for _ in x[2]]), longs([d.randint(0, 5) for _ in x[2]])]


@makes("SparseSplit")
def _split(d):
    x = _sparse(d)
    return [longs(d.axis(len(x[2]))), *x], {"num_split": d.randint(1, 3)}


@makes("SparseFillEmptyRows RaggedFillEmptyRows")
def _fill(d):
    x = _sparse(d, [d.randint(1, 5), d.randint(1, 2)])
    indices, values, shape = _shuffled(d, x) if d.flag() else x
    return [
        *((indices, values, shape) if "Sparse" in d.name else (indices[:, 0], values, longs(shape[0]))),
        d.tensor([]),
    ]


def _features(d, rows):
    """The indices, values and shapes of some sparse features, and some dense ones."""
    kinds = ["string", "int64"]
    sparse = [_sparse(d, [rows, 3], d.choice(kinds)) for _ in range(d.randint(0, 2))]
    dense = [d.tensor([rows, d.randint(1, 2)], d.choice(kinds)) for _ in range(d.randint(not sparse, 1))]
    return [*[[x[part] for x in sparse] for part in range(3)], dense]


def _hashing(d):
    return {"hashed_output": d.flag(), "num_buckets": d.choice([0, 1000]), "hash_key": 0xDECAFCAFFE}


@makes("SparseCross")
def _cross(d):
    attrs = _hashing(d)
    features = _features(d, d.randint(1, 2))
    attrs["internal_type"] = (
        "string" if all(x.dtype == object for x in features[1] + features[3]) else "int64"
    )
    return features, attrs | {"out_type": "int64" if attrs["hashed_output"] else "string"}


@makes("SparseCrossV2")
def _cross_as_text(d):
    return [*_features(d, d.randint(1, 2)), strings(b"+")]


@makes("RaggedCross")
def _cross_ragged(d):
    rows, attrs = d.randint(1, 2), _hashing(d)
    others = _features(d, rows)
    order = "R" + "S" * len(others[0]) + "D" * len(others[3])
    attrs |= {"input_order": "".join(d.sample(order, len(order))), "out_row_splits_type": "int64"}
    attrs |= {"out_values_type": "int64" if attrs["hashed_output"] else "string"}
    return [[d.tensor([3], d.choice(["string", "int64"]))], [d.splits(3, rows)], *others], attrs


def _ragged(d):
    values = d.tensor([d.randint(0, 6), *d.sizes(d.randint(0, 1), 2)])
    nested = [d.splits(len(values))]
    return [d.splits(len(nested[0]) - 1), *nested] if d.flag() else nested, values


@makes("RaggedRange")
def _ranges(d):
    return [
        d.picks(pool, d.choice([[], [3]]), d.dtype)
        for pool in ([-2, 0, 1], [-3, 1, 4], [1, 1, 2, -1, 1.5, 0])
    ]


@makes("RaggedGather")
def _gather(d):
    nested, values = _ragged(d)
    indices = d.indices(d.shape(1, 2), len(nested[0]) - 1)
    return [nested, values, indices], {"OUTPUT_RAGGED_RANK": len(nested) + indices.ndim - 1}


@makes("RaggedTensorToSparse")
def _to_sparse(d):
    return [*_ragged(d)]


@makes("RaggedTensorToTensor")
def _to_dense(d):
    nested, values = _ragged(d)
    shape = [d.choice([-1, -1, 0, 1, 4]) for _ in range(len(nested) + 1)] + [
        d.choice([-1, size, 3]) for size in values.shape[1:]
    ]
    kinds = ["ROW_SPLITS"] * len(nested)
    if d.flag():
        kinds = ["FIRST_DIM_SIZE", *["VALUE_ROWIDS"] * len(nested)]
        nested = [
            longs(len(nested[0]) - 1),
            *[longs(numpy.repeat(range(len(x) - 1), numpy.diff(x))) for x in nested],
        ]
    default = d.tensor(d.choice([(), (), values.shape[1:]]))
    return [longs(shape if d.flag() else -1), values, default, nested], {"row_partition_types": kinds}
