"""Decoding the builtin types."""

from __future__ import annotations

from functools import partial

from tfcall_opt.formats.bytecode.codes import FLOAT_CODES, LATER_FLOAT_CODES, SIGNEDNESS, TypeCode
from tfcall_opt.formats.bytecode.entries import Decoder, Entry
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import (
    INDEX,
    NONE,
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    Shape,
    TensorType,
    TupleType,
    Type,
    VectorType,
)
from tfcall_opt.syntax.type_parser import MAX_INTEGER_WIDTH, is_element_type, memref_type


def scalar_type(entry: Entry) -> IntegerType | FloatType:
    type = entry.type()
    if not isinstance(type, IntegerType | FloatType):
        raise entry.corrupt("a type of integers or floats is needed here")
    return type


def _integer(entry: Entry) -> Type:
    width, signedness = divmod(entry.number(), 4)
    if width > MAX_INTEGER_WIDTH:
        raise entry.corrupt(f"an integer has at most {MAX_INTEGER_WIDTH} bits")
    return IntegerType(width, entry.pick(SIGNEDNESS, "signedness", signedness))


def _float(name: str, entry: Entry) -> Type:
    return FloatType(name)


def _shape(entry: Entry) -> Shape:
    shape = entry.several(entry.size)
    if any(size is not None and size < 0 for size in shape):
        raise entry.corrupt("a shape has a negative size")
    return shape


def _element(entry: Entry) -> Type:
    element = entry.type()
    if not is_element_type(element):
        raise entry.corrupt("this type cannot be an element type")
    return element


def _tensor(entry: Entry, encoding: Attribute | None = None) -> Type:
    return TensorType(_shape(entry), _element(entry), encoding)


def _memref(entry: Entry, *space: Attribute) -> Type:
    return memref_type(_shape(entry), _element(entry), [entry.attribute(), *space])


def _unranked_memref(entry: Entry, *space: Attribute) -> Type:
    return memref_type(None, _element(entry), space)


def _vector(entry: Entry, is_scalable: tuple[int, ...] = ()) -> Type:
    shape = _shape(entry)
    if None in shape or len(is_scalable) > len(shape):
        raise entry.corrupt("this is not the shape of a vector")
    return VectorType(shape, entry.type(), tuple([axis for axis, flag in enumerate(is_scalable) if flag]))


TYPES: dict[int, Decoder] = {
    TypeCode.INTEGER: _integer,
    TypeCode.INDEX: lambda entry: INDEX,
    TypeCode.FUNCTION: lambda entry: FunctionType(entry.several(entry.type), entry.several(entry.type)),
    TypeCode.COMPLEX: lambda entry: ComplexType(scalar_type(entry)),
    TypeCode.MEMREF: _memref,
    TypeCode.MEMREF_IN_SPACE: lambda entry: _memref(entry, entry.attribute()),
    TypeCode.NONE: lambda entry: NONE,
    TypeCode.TENSOR: _tensor,
    TypeCode.ENCODED_TENSOR: lambda entry: _tensor(entry, entry.attribute()),
    TypeCode.TUPLE: lambda entry: TupleType(entry.several(entry.type)),
    TypeCode.UNRANKED_MEMREF: _unranked_memref,
    TypeCode.UNRANKED_MEMREF_IN_SPACE: lambda entry: _unranked_memref(entry, entry.attribute()),
    TypeCode.UNRANKED_TENSOR: lambda entry: TensorType(None, _element(entry)),
    TypeCode.VECTOR: _vector,
    TypeCode.SCALABLE_VECTOR: lambda entry: _vector(entry, entry.several(entry.byte)),
    **{code: partial(_float, name) for name, code in (FLOAT_CODES | LATER_FLOAT_CODES).items()},
}
