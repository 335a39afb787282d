"""TensorFlow's dtypes: their names, their numbers in protobufs, and their element types."""

from typing import NamedTuple

from tfcall_opt.dialects.tf.types import TfType, plain_element
from tfcall_opt.ir.types import F32, F64, I1, ComplexType, FloatType, IntegerType, Type

# A reference's number is that of what it refers to, plus this.
REFERENCE_OFFSET = 100


class DType(NamedTuple):
    number: int
    name: str
    element: Type


# In the order of their numbers, from one.
_ELEMENTS: dict[str, Type] = {
    "float32": F32,
    "float64": F64,
    "int32": IntegerType(32),
    "uint8": IntegerType(8, "ui"),
    "int16": IntegerType(16),
    "int8": IntegerType(8),
    "string": TfType("string"),
    "complex64": ComplexType(F32),
    "int64": IntegerType(64),
    "bool": I1,
    "qint8": TfType("qint8"),
    "quint8": TfType("quint8"),
    "qint32": TfType("qint32"),
    "bfloat16": FloatType("bf16"),
    "qint16": TfType("qint16"),
    "quint16": TfType("quint16"),
    "uint16": IntegerType(16, "ui"),
    "complex128": ComplexType(F64),
    "float16": FloatType("f16"),
    "resource": TfType("resource"),
    "variant": TfType("variant"),
    "uint32": IntegerType(32, "ui"),
    "uint64": IntegerType(64, "ui"),
    "float8_e5m2": FloatType("f8E5M2"),
    "float8_e4m3fn": FloatType("f8E4M3FN"),
    "float8_e4m3fnuz": FloatType("f8E4M3FNUZ"),
    "float8_e4m3b11fnuz": FloatType("f8E4M3B11FNUZ"),
    "float8_e5m2fnuz": FloatType("f8E5M2FNUZ"),
    "int4": IntegerType(4),
    "uint4": IntegerType(4, "ui"),
    "int2": IntegerType(2),
    "uint2": IntegerType(2, "ui"),
    "float4_e2m1fn": FloatType("f4E2M1FN"),
}
BY_NUMBER = {number: DType(number, *entry) for number, entry in enumerate(_ELEMENTS.items(), 1)}
BY_NAME = {dtype.name: dtype for dtype in BY_NUMBER.values()}
BY_ELEMENT = {dtype.element: dtype for dtype in BY_NUMBER.values()}


def dtype_name(type: Type) -> str:
    """For people: that of a tensor's elements, as `tf.as_dtype` takes it."""
    element = plain_element(type)
    return BY_ELEMENT[element].name if element in BY_ELEMENT else str(element)
