"""Decoding the builtin attributes: plain ones, locations, constants and affine maps."""

from __future__ import annotations

from tfcall_opt.formats.bytecode.builtin_types import scalar_type
from tfcall_opt.formats.bytecode.codes import AttrCode
from tfcall_opt.formats.bytecode.entries import Decoder, Entry
from tfcall_opt.ir import elements
from tfcall_opt.ir.attributes import (
    UNIT,
    ArrayAttr,
    DictAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    StridedLayoutAttr,
    StringAttr,
)
from tfcall_opt.ir.elements import (
    DenseArrayAttr,
    DenseAttr,
    DenseStringsAttr,
    ElementsAttr,
    ResourceAttr,
    SparseAttr,
    element_bytes,
    is_numeric,
)
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.location_attributes import UNKNOWN_LOC, CallSiteLoc, FileLoc, FusedLoc, NameLoc
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.types import I1, I64, FloatType, IntegerType, ShapedType, TensorType, Type, spell_size
from tfcall_opt.syntax.booleans import is_boolean, unpack_booleans

# Python does not spell an integer of many more bits; text has the same limit.
_MAX_NUMBER_BITS = 12_000
# Keeps the identities of encoded distinct attributes apart from those that text states.
_FIRST_IDENTITY = 1 << 32
_AFFINE_OPERATORS = ("+", "*", "mod", "floordiv", "ceildiv")


def _dictionary(entry: Entry) -> Attribute:
    pairs = entry.several(lambda: (entry.name(), entry.attribute()))
    named = dict(pairs)
    if len(named) != len(pairs) or "" in named:
        raise entry.corrupt("a dictionary has an empty name, or one name twice")
    return DictAttr.of(named)


def _symbol(entry: Entry) -> Attribute:
    return SymbolRefAttr(entry.name(), entry.several(lambda: entry.attribute_of(SymbolRefAttr).name))


def _check_width(entry: Entry, element: Type) -> None:
    if elements.scalar_type(element).width > _MAX_NUMBER_BITS:
        raise entry.error(f"a number may have at most {_MAX_NUMBER_BITS} bits", entry.start)


def _integer(entry: Entry) -> Attribute:
    type = entry.type_of(IntegerType)
    _check_width(entry, type)
    return IntegerAttr(type.wrap(entry.bits(type.width)), type)


def _float(entry: Entry) -> Attribute:
    type = entry.type_of(FloatType)
    return FloatAttr(entry.bits(type.width), type)


def _file_point(entry: Entry) -> Attribute:
    file, line, column = entry.name(), entry.number(), entry.number()
    return FileLoc(file, line, column, line, column)


def _file_range(entry: Entry) -> Attribute:
    file, numbers = entry.name(), entry.several(entry.number)
    if len(numbers) > 4:
        raise entry.corrupt("a range in a file has more than two ends")
    line, column = (*numbers, 0, 0)[:2]
    end_line = numbers[2] if len(numbers) == 4 else line
    return FileLoc(file, line, column, end_line, numbers[-1] if len(numbers) > 2 else column)


def _fused(entry: Entry, has_metadata: bool = False) -> Attribute:
    members, metadata = entry.several(entry.location), entry.attribute() if has_metadata else None
    return FusedLoc(members, metadata) if len(members) > 1 else FusedLoc.of(members, metadata)


def _constant_type(entry: Entry) -> tuple[ShapedType, int]:
    type = entry.type_of(ShapedType)
    if type.size is None:
        raise entry.corrupt("the shape of a constant is not static")
    return type, type.size


def _dense(entry: Entry) -> Attribute:
    type, size = _constant_type(entry)
    if not is_numeric(type.element):
        raise entry.corrupt("a constant has bytes, but not a type of numbers")
    _check_width(entry, type.element)
    data, width = entry.take(entry.number()), element_bytes(type.element)
    if is_boolean(type.element):
        data = memoryview(unpack_booleans(data, size) or data)
    if len(data) not in (width, size * width):
        raise entry.corrupt(f"{len(data)} bytes of data do not fit the type of their constant")
    return DenseAttr.from_bytes(type, data)


def _dense_strings(entry: Entry) -> Attribute:
    type, size = _constant_type(entry)
    if is_numeric(type.element):
        raise entry.corrupt("a constant has strings, but a type of numbers")
    count = 1 if entry.number() else size
    if count > entry.stop - entry.at:
        raise entry.corrupt("a constant has fewer strings than its type")
    strings = [entry.string() for _ in range(count)]
    entry.check_expansion()
    return DenseStringsAttr.of(type, strings)


def _sparse(entry: Entry) -> Attribute:
    type, _ = _constant_type(entry)
    indices, values, bounds = (
        entry.attribute_of(DenseAttr),
        entry.attribute_of(ElementsAttr),
        type.sizes or (),
    )
    count = values.type.size or 0
    if not (
        isinstance(values, DenseAttr | DenseStringsAttr)
        and values.type is TensorType((count,), type.element)
        and indices.type.element is I64
        and indices.type.size == count * len(bounds)
        and all(0 <= at < bounds[axis % len(bounds)] for axis, at in enumerate(indices.stored()) if bounds)
    ):
        raise entry.corrupt("the indices and values of a sparse constant do not fit its type")
    return SparseAttr(type, indices, values)


def _resource(entry: Entry) -> Attribute:
    type, key = entry.type_of(ShapedType), entry.pick(entry.table.resource_keys, "resource")
    entry.expansion += len(key)
    return ResourceAttr(type, key)


def _dense_array(entry: Entry) -> Attribute:
    element, count, data = scalar_type(entry), entry.number(), entry.take(entry.number())
    _check_width(entry, element)
    if (element is not I1 and element.width % 8) or len(data) != count * element_bytes(element):
        raise entry.corrupt(f"{len(data)} bytes of data are not an array of {count} times {element}")
    return DenseArrayAttr(element, tuple(DenseAttr(TensorType((count,), element), bytes(data)).stored()))


def _affine_expression(entry: Entry, depth: int = 0) -> str:
    kind = entry.number()
    if kind < 3:
        return f"({entry.signed()})" if kind == 2 else f"{'ds'[kind]}{entry.number()}"
    if depth > MAX_ATTRIBUTE_DEPTH:
        raise entry.error(f"an affine expression may nest at most {MAX_ATTRIBUTE_DEPTH} terms")
    operator = entry.pick(_AFFINE_OPERATORS, "affine operator", kind - 3)
    return f"({_affine_expression(entry, depth + 1)} {operator} {_affine_expression(entry, depth + 1)})"


def _affine_names(entry: Entry, letter: str, count: int) -> str:
    if count > MAX_ATTRIBUTE_DEPTH:
        raise entry.error(f"an affine map may have at most {MAX_ATTRIBUTE_DEPTH} dimensions or symbols")
    return ", ".join([f"{letter}{index}" for index in range(count)])


def _affine_map(entry: Entry) -> Attribute:
    """The identity, a permutation and a choice of dimensions each have a short form."""
    rank, form = divmod(entry.number(), 4)
    dimensions = results = _affine_names(entry, "d", rank)
    symbols = ""
    if form == 3:
        symbols = _affine_names(entry, "s", entry.number())
        results = ", ".join(entry.several(lambda: _affine_expression(entry)))
    elif form:
        results = ", ".join([f"d{entry.number()}" for _ in range(rank if form == 1 else entry.count())])
    return entry.parse(f"affine_map<({dimensions})[{symbols}] -> ({results})>")


def _affine_set(entry: Entry) -> Attribute:
    dimensions, symbols = _affine_names(entry, "d", entry.number()), _affine_names(entry, "s", entry.number())
    sides = entry.several(lambda: _affine_expression(entry))
    constraints = ", ".join([f"{side} {'==' if entry.byte() else '>='} 0" for side in sides])
    return entry.parse(f"affine_set<({dimensions})[{symbols}] : ({constraints})>")


def _strided(entry: Entry) -> Attribute:
    offset = spell_size(entry.size())
    return StridedLayoutAttr(tuple(map(spell_size, entry.several(entry.size))), offset)


ATTRIBUTES: dict[int, Decoder] = {
    AttrCode.ARRAY: lambda entry: ArrayAttr(entry.several(entry.attribute)),
    AttrCode.DICTIONARY: _dictionary,
    AttrCode.STRING: lambda entry: StringAttr(entry.string()),
    AttrCode.TYPED_STRING: lambda entry: StringAttr(entry.string(), entry.type()),
    AttrCode.FLAT_SYMBOL: lambda entry: SymbolRefAttr(entry.name()),
    AttrCode.SYMBOL: _symbol,
    AttrCode.TYPE: Entry.type,
    AttrCode.UNIT: lambda entry: UNIT,
    AttrCode.INTEGER: _integer,
    AttrCode.FLOAT: _float,
    AttrCode.CALL_SITE: lambda entry: CallSiteLoc(entry.location(), entry.location()),
    AttrCode.FILE_POINT: _file_point,
    AttrCode.FUSED: _fused,
    AttrCode.FUSED_WITH_METADATA: lambda entry: _fused(entry, has_metadata=True),
    AttrCode.NAMED: lambda entry: NameLoc(entry.name(), entry.location()),
    AttrCode.UNKNOWN: lambda entry: UNKNOWN_LOC,
    AttrCode.RESOURCE: _resource,
    AttrCode.DENSE_ARRAY: _dense_array,
    AttrCode.DENSE: _dense,
    AttrCode.DENSE_STRINGS: _dense_strings,
    AttrCode.SPARSE: _sparse,
    AttrCode.DISTINCT: lambda entry: DistinctAttr(_FIRST_IDENTITY + entry.start, entry.attribute()),
    AttrCode.FILE_RANGE: _file_range,
    AttrCode.AFFINE_MAP: _affine_map,
    AttrCode.AFFINE_SET: _affine_set,
    AttrCode.STRIDED: _strided,
}
