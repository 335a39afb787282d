"""Measuring a module: what it holds, and whether a round of passes changed it."""

from __future__ import annotations

from collections import Counter

from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.pipeline.findings import Census

# These only hold other ops together, and stand for no node of a model.
_STRUCTURE = ("tf_executor.graph", "tf_executor.island")


def take_census(module: Operation) -> Census:
    ops = [op for op in module.walk()[1:] if not (op.info.is_terminator or op.info.is_function)]
    constants = {op.attrs.get("value") for op in ops}
    names = Counter([op.name for op in ops if op.name not in _STRUCTURE])
    return Census(names, sum(map(_stored_bytes, constants)))


def _stored_bytes(constant: Attribute | None) -> int:
    if isinstance(constant, DenseAttr):
        return constant.content.size if isinstance(constant.content, Blob) else len(constant.content)
    return sum(map(len, constant.strings)) if isinstance(constant, DenseStringsAttr) else 0


def fingerprint(module: Operation) -> list[tuple[object, ...]]:
    """Equal for two states of a module that hold the same ops, wired alike."""
    numbers: dict[object, int] = {}
    return [
        (
            op.info,
            op.attrs,
            *[numbers.setdefault(value, len(numbers)) for value in op.operands + op.results],
            *[result.type for result in op.results],
        )
        for op in module.walk()
    ]
