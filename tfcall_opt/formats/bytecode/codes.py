"""The number with which each builtin attribute and type begins."""

from __future__ import annotations

from enum import IntEnum


class AttrCode(IntEnum):
    ARRAY = 0
    DICTIONARY = 1
    STRING = 2
    TYPED_STRING = 3
    FLAT_SYMBOL = 4
    SYMBOL = 5
    TYPE = 6
    UNIT = 7
    INTEGER = 8
    FLOAT = 9
    CALL_SITE = 10
    FILE_POINT = 11
    FUSED = 12
    FUSED_WITH_METADATA = 13
    NAMED = 14
    UNKNOWN = 15
    RESOURCE = 16
    DENSE_ARRAY = 17
    DENSE = 18
    DENSE_STRINGS = 19
    SPARSE = 20
    DISTINCT = 21
    FILE_RANGE = 22
    # MLIR 22 knows none from here on, and writes them as text.
    AFFINE_MAP = 23
    AFFINE_SET = 24
    STRIDED = 25


class TypeCode(IntEnum):
    INTEGER = 0
    INDEX = 1
    FUNCTION = 2
    COMPLEX = 9
    MEMREF = 10
    MEMREF_IN_SPACE = 11
    NONE = 12
    TENSOR = 13
    ENCODED_TENSOR = 14
    TUPLE = 15
    UNRANKED_MEMREF = 16
    UNRANKED_MEMREF_IN_SPACE = 17
    UNRANKED_TENSOR = 18
    VECTOR = 19
    SCALABLE_VECTOR = 20


FLOAT_CODES = {"bf16": 3, "f16": 4, "f32": 5, "f64": 6, "f80": 7, "f128": 8}
# MLIR 22 knows none of these either.
LATER_FLOAT_CODES = {
    "tf32": 21,
    "f8E5M2": 22,
    "f8E4M3": 23,
    "f8E4M3FN": 24,
    "f8E5M2FNUZ": 25,
    "f8E4M3FNUZ": 26,
    "f8E4M3B11FNUZ": 27,
    "f8E3M4": 28,
    "f4E2M1FN": 29,
    "f6E2M3FN": 30,
    "f6E3M2FN": 31,
    "f8E8M0FNU": 32,
}
# By the two bits below an integer type's width.
SIGNEDNESS = ("i", "si", "ui")
