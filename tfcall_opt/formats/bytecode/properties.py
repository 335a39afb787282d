"""The properties of an op that its writer knew: the values of its attributes, in the order of their names."""

from __future__ import annotations

from collections.abc import Iterator

from tfcall_opt.formats.bytecode import wire
from tfcall_opt.formats.bytecode.entries import Entries
from tfcall_opt.formats.bytecode.wire import Cursor
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.python_values import KINDS
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I32

# The file has no names, and ops gain attributes from one release of MLIR to the next. These are the
# additions to each dialect's ops, the newest first; a file from before one has that many values fewer.
_ADDITIONS = {
    "arith": (("nonNeg", "roundingmode", "isExact"), ("overflowFlags", "fastmath")),
    "cf": (("branch_weights",),),
    "func": (("arg_attrs", "res_attrs"), ("no_inline",)),
    "scf": (("unsignedCmp", "no_inline"),),
}
# Where an op differs from its dialect.
_ADDITIONS_TO_OPS = {"func.func": (("no_inline",),)}
_MAX_INDEX_BITS = 8


def native_properties(info: OpInfo, span: Cursor, entries: Entries, version: int) -> DictAttr:
    for names in _layouts(info):
        cursor = Cursor(span.data, span.file, span.at, span.stop)
        try:
            indices, sizes = _read_layout(info, names, cursor, version)
        except OptError:
            continue
        values = {name: entries.attribute(span, Attribute, index) for name, index in indices.items()}
        if all(_has_kind(value, info.inherent[name]) for name, value in values.items()):
            return DictAttr.of(values | sizes)
    raise span.error(
        f"the properties of '{info.name}' are corrupt, or from a release of dialect '{info.dialect}' that is"
        " not known; bytecode of version 4 or text would hold them by name"
    )


def _layouts(info: OpInfo) -> Iterator[list[str]]:
    names = sorted(info.inherent)
    yield names
    for added in _ADDITIONS_TO_OPS.get(info.name) or _ADDITIONS.get(info.dialect, ()):
        names = [name for name in names if name not in added]
        yield names


def _read_layout(
    info: OpInfo, names: list[str], cursor: Cursor, version: int
) -> tuple[dict[str, int], dict[str, Attribute]]:
    """The number of each attribute that is there, and the segment sizes that are stored in place."""
    indices: dict[str, int] = {}
    sizes: dict[str, Attribute] = {}
    groups = {"operandSegmentSizes": info.operand_groups, "resultSegmentSizes": info.result_groups}
    in_place = [name for name in groups if name in names and version >= wire.SPARSE_SEGMENT_SIZES]
    for name in names:
        if name in in_place:
            continue
        is_required = name in info.required or name in groups
        index, is_present = (cursor.number(), True) if is_required else cursor.flagged()
        if is_present:
            indices[name] = index
    for name in in_place:
        sizes[name] = DenseArrayAttr(I32, _segment_sizes(cursor, len(groups[name])))
    cursor.expect_end("properties")
    return indices, sizes


def _segment_sizes(cursor: Cursor, length: int) -> tuple[int, ...]:
    """Either the first few sizes, or each one that is not zero with its index in the low bits."""
    count, is_sparse = cursor.flagged()
    index_bits = cursor.number() if is_sparse and count else 0
    if count > length or index_bits > _MAX_INDEX_BITS:
        raise cursor.corrupt("there are too many segment sizes")
    stored = [cursor.number() for _ in range(count)]
    sizes = {n % (1 << index_bits): n >> index_bits for n in stored} if is_sparse else dict(enumerate(stored))
    return tuple([I32.wrap(sizes.get(index, 0)) for index in range(length)])


def _has_kind(value: Attribute, kind: str) -> bool:
    return kind not in KINDS or KINDS[kind][1](value)
