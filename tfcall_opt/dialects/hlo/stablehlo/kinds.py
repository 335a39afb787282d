"""The kinds of attribute that are StableHLO's own: making one from a Python value, and recognizing one."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tfcall_opt.dialects.enums import tagged
from tfcall_opt.dialects.hlo.stablehlo.attributes import FIELDS, DimensionNumbers
from tfcall_opt.ir.attributes import ArrayAttr, DialectAttr
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.python_values import to_attribute
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I64, TensorType
from tfcall_opt.ops.table import op_facts

DIRECTIONS = tagged("stablehlo", "comparison_direction", "EQ NE GE GT LE LT")
COMPARISONS = tagged("stablehlo", "comparison_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED")
DISTRIBUTIONS = tagged("stablehlo", "rng_distribution", "UNIFORM NORMAL")
FFT_TYPES = tagged("stablehlo", "fft_type", "FFT IFFT RFFT IRFFT")
PRECISIONS = tagged("stablehlo", "precision", "DEFAULT HIGH HIGHEST")
_TRANSPOSES = tagged("stablehlo", "transpose", "NO_TRANSPOSE TRANSPOSE ADJOINT")


class Kind(NamedTuple):
    description: str
    holds: Callable[[Attribute], bool]
    # None, or a `TypeError`, for a value that is of another kind.
    make: Callable[[Any], Attribute | None]


def _enum(cases: dict[str, Attribute]) -> Kind:
    return Kind(f"one of {', '.join(cases)}", set(cases.values()).__contains__, cases.get)


def _dimension_numbers(mnemonic: str) -> Kind:
    names = FIELDS[mnemonic].split()

    def make(fields: object) -> Attribute | None:
        if not isinstance(fields, dict) or fields.keys() - names:
            return None
        return DimensionNumbers.of(
            mnemonic,
            {
                name: int.__index__(value) if name == "index_vector_dim" else tuple(_integers(value))
                for name, value in fields.items()
            },
        )

    return Kind(
        f"a #stablehlo.{mnemonic} with fields among {', '.join(names)}",
        lambda value: isinstance(value, DimensionNumbers) and value.mnemonic == mnemonic,
        make,
    )


def _integers(values: object) -> list[int]:
    return [*to_attribute(values, "DenseI64ArrayAttr").as_python()]


def _convolution_layout(text: str) -> Attribute | None:
    parts = re.fullmatch(r"\[(.*)\]x\[(.*)\]->\[(.*)\]", "".join(str.split(text)))
    layouts = [part.split(",") for part in parts.groups()] if parts else [[]] * 3
    spatial = [*map(str, range(len(layouts[0]) - 2))]
    if [*map(sorted, layouts)] != [sorted([*spatial, *letters]) for letters in ("bf", "io", "bf")]:
        return None
    return DialectAttr("stablehlo", "conv<[{}]x[{}]->[{}]>".format(*map(", ".join, layouts)))


def _padding(pairs: Any) -> Attribute | None:
    if any(len(pair) != 2 for pair in pairs):
        return None
    return DenseAttr.of(TensorType((len(pairs), 2), I64), _integers([n for pair in pairs for n in pair]))


def _spelled(prefix: str) -> Callable[[Attribute], bool]:
    return lambda value: isinstance(value, DialectAttr) and str(value).startswith(prefix)


_BY_CLASS = {
    "ComparisonDirectionAttr": _enum(DIRECTIONS),
    "ComparisonTypeAttr": _enum(COMPARISONS),
    "ConvDimensionNumbersAttr": Kind(
        "a layout, such as [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]",
        _spelled("#stablehlo.conv<"),
        _convolution_layout,
    ),
    "DotAlgorithmAttr": Kind(
        "a #stablehlo.dot_algorithm", _spelled("#stablehlo.dot_algorithm<"), lambda value: None
    ),
    "DotDimensionNumbersAttr": _dimension_numbers("dot"),
    "FftTypeAttr": _enum(FFT_TYPES),
    "GatherDimensionNumbersAttr": _dimension_numbers("gather"),
    "RngDistributionAttr": _enum(DISTRIBUTIONS),
    "ScatterDimensionNumbersAttr": _dimension_numbers("scatter"),
    "TransposeAttr": _enum(_TRANSPOSES),
}
_BY_NAME = {
    "padding": Kind(
        "a low and a high padding for each axis",
        lambda value: isinstance(value, DenseAttr) and (value.type.shape or ())[1:] == (2,),
        _padding,
    ),
    "precision_config": Kind(
        f"a list of {', '.join(PRECISIONS)}",
        lambda value: isinstance(value, ArrayAttr) and {*value} <= {*PRECISIONS.values()},
        lambda words: ArrayAttr(tuple([PRECISIONS.get(word, word) for word in words])),
    ),
}


def kind_of(info: OpInfo, name: str) -> Kind | None:
    """None for an attribute of a builtin kind, and one that the op does not declare."""
    return _BY_NAME.get(name) or _BY_CLASS.get(info.inherent[name]) if name in info.inherent else None


class StablehloOpInfo(OpInfo):
    def __init__(self, name: str) -> None:
        super().__init__(name, op_facts(name))

    def encode(self, name: str, value: object) -> Attribute:
        kind = kind_of(self, name)
        if kind is None:
            return super().encode(name, value)
        try:
            attribute = value if isinstance(value, Attribute) else kind.make(value)
        except TypeError:
            attribute = None
        if attribute is None or not kind.holds(attribute):
            raise TypeError(f"must be {kind.description}, not {value!r:.60}")
        return attribute
