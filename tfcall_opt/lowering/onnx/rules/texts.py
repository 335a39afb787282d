"""Strings and lookup tables."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

import numpy

from tfcall_opt.dialects.tf.state.initialization import state_behind
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.lowering.onnx.extents import positions, scalar, shape_of, size, vector
from tfcall_opt.lowering.onnx.operators import Array, Onnx, is_string, lower
from tfcall_opt.lowering.onnx.subgraphs import repeated
from tfcall_opt.rewrite.expressions import CannotError, need, need_constant, need_rank
from tfcall_opt.transforms.decompose.ragged import lengths_of, places_in_rows, splits_of
from tfcall_opt.transforms.decompose.sparse import ascending, kept_as_sparse

# These need the ops on strings of a later opset.
TEXT_OPS = (
    "tf.ReduceJoin",
    "tf.StaticRegexReplace",
    "tf.StringJoin",
    "tf.StringNGrams",
    "tf.StringSplit",
    "tf.StringSplitV2",
    "tf.RegexFullMatch",
    "tf.StaticRegexFullMatch",
)
# With no negation, and no class that has a name.
_LETTER_SET = re.compile(r"\[(?!\^)(\\[^0-9A-Za-z]|[^\\\[\]])+\]")
# The word for each dtype in the attributes of `LabelEncoder`.
_LABELS = {"object": "string", "int64": "int64", "float32": "float"}


def _contents(onnx: Onnx, table: Value) -> Sequence[Array]:
    return need(onnx.settings.tables.get(state_behind(table)), "its table is not filled once, from constants")


def _encoded(onnx: Onnx, x: Value, keys: Array, values: Array, default: object) -> Value:
    key, value = _LABELS[keys.dtype.name], _LABELS[values.dtype.name]
    stated = {f"keys_{key}s": keys.tolist(), f"values_{value}s": values.tolist(), f"default_{value}": default}
    return onnx.LabelEncoder(x, **stated)


@lower("LookupTableFind LookupTableFindV2")
def find(onnx: Onnx, table: Value, x: Value, default: Value) -> Value:
    keys, values = _contents(onnx, table)
    need(keys.ndim == 1 and keys.dtype.kind in "Oi", "its keys are not single strings or integers")
    if not is_string(x):
        x, keys = onnx.cast(x, "int64"), keys.astype("int64")
    last = [*{key: at for at, key in enumerate(keys.tolist())}.values()]
    keys, values, fallback = keys[last], values[last], default.constant()
    if not len(keys):
        return onnx.Expand(default, vector(onnx, onnx.Shape(x), *values.shape[1:]))
    if fallback is not None and fallback.ndim == 0 and values.ndim == 1 and values.dtype.name in _LABELS:
        return _encoded(onnx, x, keys, values, fallback.item())
    places = _encoded(onnx, x, keys, numpy.arange(len(keys), dtype="int64"), -1)
    is_missing = onnx.unsqueezed(onnx.Less(places, 0), range(1 - values.ndim, 0))
    return onnx.Where(is_missing, default, onnx.Gather(onnx.constant(values), places))


@lower("LookupTableSize LookupTableSizeV2")
def table_size(onnx: Onnx, table: Value) -> Value:
    keys = _contents(onnx, table)[0]
    need(keys.ndim == 1, "its keys are not single strings or integers")
    return onnx.constant(len({*keys.tolist()}), "int64")


@lower("StringLower StringUpper")
def change_case(onnx: Onnx, x: Value, *, encoding: str) -> Value:
    """The C locale changes only ASCII. The runtime takes a vector, which must not be empty."""
    need(not encoding, "ONNX does not change the case of other letters as Unicode does")
    action = onnx.source.name.removeprefix("tf.String").upper()
    flat = onnx.Concat(onnx.Reshape(x, [-1]), [b""], axis=0)
    changed = onnx.StringNormalizer(flat, case_change_action=action, locale="C")
    return onnx.Reshape(onnx.Slice(changed, [0], [-1]), shape_of(onnx, x), allowzero=True)


@lower("AsString")
def spell(onnx: Onnx, x: Value, *, width: int, fill: str) -> Value:
    need(width <= 0 and not fill and x.type.dtype.kind in "biuO", "ONNX spells only plain integers alike")
    if x.type.dtype == "bool":
        return onnx.Where(x, onnx.constant(b"true", object), b"false")
    return onnx.cast(x, onnx.type)


@lower("StringToNumber")
def parse(onnx: Onnx, x: Value) -> Value:
    return onnx.cast(x, onnx.type)


@lower("StringJoin")
def join(onnx: Onnx, *parts: Value, separator: str) -> Value:
    def joined(first: Value, second: Value) -> Value:
        return onnx.StringConcat(onnx.StringConcat(first, separator.encode()) if separator else first, second)

    return reduce(joined, parts)


@lower("StringNGrams")
def runs_of_words(
    onnx: Onnx,
    words: Value,
    splits: Value,
    *,
    separator: str,
    ngram_widths: list[int],
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[Value]:
    """Each row has its runs of the first width, then those of the next."""
    need(not pad_width and not preserve_short_sequences and ngram_widths != [], "it pads or keeps short rows")
    tf, (rows, columns) = onnx.tf, places_in_rows(onnx.tf, splits)
    left, runs, owners = tf.Sub(tf.GatherV2(lengths_of(tf, splits), rows, 0), columns), [], []
    for width in ngram_widths:
        starts = tf.Reshape(tf.Where(tf.GreaterEqual(left, width)), [-1])
        parts = [onnx.Gather(words, onnx.Add(starts, at)) for at in range(width)]
        runs.append(join(onnx, *parts, separator=separator))
        owners.append(onnx.Gather(rows, starts))
    ids = onnx.Concat(*owners, axis=0)
    counts = tf.UnsortedSegmentSum(tf.OnesLike(ids), ids, tf.Sub(tf.size(splits, 0), 1))
    return [onnx.Gather(onnx.Concat(*runs, axis=0), ascending(tf, ids)), splits_of(tf, counts)]


def _text(x: Value, name: str) -> str:
    try:
        text: str = need_constant(x, name).item().decode()
    except UnicodeDecodeError:
        raise CannotError(f"its {name} is not UTF-8") from None
    return text


@lower("RegexFullMatch StaticRegexFullMatch")
def matches(onnx: Onnx, x: Value, given: Value | None = None, *, pattern: str) -> Value:
    return onnx.RegexFullMatch(x, pattern=_text(given, "pattern") if given else pattern)


def _concatenated(onnx: Onnx, rows: Value, counts: Value, separator: bytes) -> Value:
    """The first pieces of each row, joined. Those beyond its count are empty."""

    def append(body: Onnx, at: Value, joined: Value) -> Value:
        if separator:
            is_between = body.And(body.Greater(at, 0), body.Less(at, counts))
            joined = body.StringConcat(joined, body.Where(is_between, body.constant(separator, object), b""))
        return body.StringConcat(joined, body.Gather(rows, at, axis=-1))

    empty = onnx.Expand(onnx.constant(b"", object), onnx.Shape(rows, end=-1))
    empty.type = TensorType(rows.type.shape and rows.type.shape[:-1], element_of(rows.type))
    return repeated(onnx, scalar(onnx, size(onnx, rows, -1)), empty, append)


@lower("ReduceJoin")
def join_along(onnx: Onnx, x: Value, axes: Value, *, keep_dims: bool, separator: str) -> Value:
    """The axis that is named first varies fastest."""
    named = [axis % need_rank(x) for axis in onnx.need_integers(axes, "axis")]
    joined = onnx.transposed(x, [*[axis for axis in range(need_rank(x)) if axis not in named], *named[::-1]])
    for _ in named:
        joined = _concatenated(onnx, joined, scalar(onnx, size(onnx, joined, -1)), separator.encode())
    return onnx.unsqueezed(joined, sorted(named) if keep_dims else [])


@lower("StaticRegexReplace")
def replace(onnx: Onnx, x: Value, *, pattern: str, rewrite: str, replace_global: bool) -> Value:
    """ONNX has no such op. For a set of letters, as Keras strips, the text is split at each and joined."""
    is_set = _LETTER_SET.fullmatch(pattern) and pattern.isascii() and replace_global
    need(is_set, "ONNX cannot replace by a pattern, unless that is a set of ASCII letters")
    letters = [chr(code) for code in range(1, 128) if re.fullmatch(pattern, chr(code))]
    need({"\\", *letters}.isdisjoint(rewrite), "what it writes would be replaced in turn")
    for letter in letters:
        pieces, counts = onnx.op("StringSplit", x, delimiter=letter, count=2)
        x = _concatenated(onnx, pieces, counts, rewrite.encode())
    return x


def _words(onnx: Onnx, x: Value, separators: str) -> list[Value]:
    """The pieces between any of these letters that are not empty, as a sparse tensor."""
    pieces = x
    for letter in separators:
        pieces = onnx.op("StringSplit", pieces, delimiter=letter, count=2)[0]
    rows = onnx.Flatten(pieces)
    return kept_as_sparse(onnx.tf, rows, onnx.Not(onnx.Equal(rows, b"")))


@lower("StringSplit")
def split_at_letters(onnx: Onnx, x: Value, letters: Value, *, skip_empty: bool) -> list[Value]:
    separators = _text(letters, "delimiter")
    need(skip_empty and separators != "" and separators.isascii(), "it keeps empty pieces, or splits letters")
    return _words(onnx, x, separators)


@lower("StringSplitV2")
def split(onnx: Onnx, x: Value, separator: Value, *, maxsplit: int) -> list[Value]:
    """To ONNX, an empty string has no piece, and only a space is white."""
    need(maxsplit < 0, "it limits the number of pieces")
    if not (delimiter := _text(separator, "separator")):
        return _words(onnx, x, " \t\n\v\f\r")
    ended = onnx.StringConcat(x, delimiter.encode())
    need(
        not any(delimiter.endswith(delimiter[:n]) for n in range(1, len(delimiter))), "its separator overlaps"
    )
    pieces, counts = onnx.op("StringSplit", ended, delimiter=delimiter, count=2)
    is_kept = onnx.Less(positions(onnx, size(onnx, pieces, 1)), onnx.Unsqueeze(onnx.Sub(counts, 1), [1]))
    return kept_as_sparse(onnx.tf, pieces, is_kept)
