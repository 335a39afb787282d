"""Cases for parsing `tf.train.Example` and `SequenceExample` records."""

import struct

import numpy

from kernels.cases.dice import makes, strings

# Each feature is named after its dtype. The numbers are those of the fields that hold such lists.
FIELDS = {"string": 1, "float32": 2, "int64": 3}
NO_NAMES = strings([])


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, content):
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _feature(d, dtype):
    values = d.tensor([d.choice([2] * 8 + [0, 1, 4])], dtype).tolist()
    if dtype == "string":
        content = b"".join([_field(1, value) for value in values])
    else:
        packed = [struct.pack("<f", x) if dtype == "float32" else _varint(x % 2**64) for x in values]
        content = _field(1, b"".join(packed)) if values else b""
    return _field(FIELDS[dtype], content)


def _entries(d, value):
    present = [dtype for dtype in FIELDS if d.random() < 0.85]
    return b"".join([_field(1, _field(1, dtype.encode()) + _field(2, value(d, dtype))) for dtype in present])


def _steps(d, dtype):
    return b"".join([_field(1, _feature(d, dtype)) for _ in range(d.randint(0, 2))])


def _records(d, shape):
    def record():
        lists = _field(2, _entries(d, _steps)) if "Sequence" in d.name else b""
        return _field(1, _entries(d, _feature)) + lists if d.random() < 0.98 else b"\xff"

    return d.filled(shape, record, "string")


def _columns(d, forms):
    """The dtypes that are read as sparse, dense and ragged tensors."""
    chosen = {dtype: d.randrange(forms) for dtype in FIELDS}
    return [[dtype for dtype in FIELDS if chosen[dtype] == form] for form in range(forms)]


def _keys(dtypes):
    return strings([dtype.encode() for dtype in dtypes])


def _scalar_keys(dtypes):
    return [strings(dtype.encode()) for dtype in dtypes]


def _dense(d, dtypes):
    """Defaults and shapes."""
    shapes = [d.choice([[2], [2], [1, 2], *[[None], [None, 2]] * ("Sequence" not in d.name)]) for _ in dtypes]
    sizes = [[] if shape[0] is None else d.choice([shape, shape, [0]]) for shape in shapes]
    return [*map(d.tensor, sizes, dtypes)], shapes


@makes("ParseExampleV2")
def _parse(d):
    sparse, dense, ragged = _columns(d, 3)
    defaults, shapes = _dense(d, dense)
    attrs = {"num_sparse": len(sparse), "sparse_types": sparse, "dense_shapes": shapes}
    attrs |= {
        "ragged_value_types": ragged,
        "ragged_split_types": [d.choice(["int32", "int64"])] * len(ragged),
    }
    return [_records(d, d.shape(0, 1)), NO_NAMES, *map(_keys, (sparse, dense, ragged)), defaults], attrs


@makes("ParseExample ParseSingleExample")
def _parse_without_ragged(d):
    sparse, dense = _columns(d, 2)
    defaults, shapes = _dense(d, dense)
    attrs = {"sparse_types": sparse, "dense_shapes": shapes}
    if d.name == "ParseExample":
        return [_records(d, d.shape(1, 1)), NO_NAMES, *map(_scalar_keys, (sparse, dense)), defaults], attrs
    return [_records(d, []), defaults], attrs | {
        "num_sparse": len(sparse),
        "sparse_keys": sparse,
        "dense_keys": dense,
    }


@makes("ParseSequenceExampleV2 ParseSingleSequenceExample")
def _parse_sequences(d):
    forms = 2 if "Single" in d.name else 3
    context, lists = _columns(d, forms), _columns(d, forms)
    defaults, shapes = _dense(d, context[1])
    attrs = {"context_sparse_types": context[0], "context_dense_shapes": shapes}
    attrs |= {"feature_list_sparse_types": lists[0], "feature_list_dense_types": lists[1]}
    attrs |= {"feature_list_dense_shapes": [[2]] * len(lists[1])}
    if forms == 2:
        optional = _keys(lists[1][d.randint(0, 1) :])
        return [_records(d, []), optional, *map(_scalar_keys, context + lists), defaults, strings(b"")], attrs
    attrs |= {
        "Ncontext_sparse": len(context[0]),
        "Nfeature_list_sparse": len(lists[0]),
        "Nfeature_list_dense": len(lists[1]),
    }
    for side, ragged in (("context", context[2]), ("feature_list", lists[2])):
        attrs |= {f"{side}_ragged_value_types": ragged, f"{side}_ragged_split_types": ["int64"] * len(ragged)}
    optional = numpy.array([d.random() < 0.8 for _ in lists[1]], bool)
    return [_records(d, d.shape(0, 1)), NO_NAMES, *map(_keys, context + lists), optional, defaults], attrs
