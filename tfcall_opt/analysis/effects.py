"""What an operation does besides computing its results."""

from __future__ import annotations

from collections.abc import Callable, Container

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.opinfo import Effects

HARMLESS = ("none", "read", "allocate")
# For an op whose declared effects do not tell the whole truth.
ACTUAL_EFFECTS = Hook[Callable[[Operation, Context], Effects] | None]("effects", None)


def is_pure(op: Operation, context: Context) -> bool:
    """No effects at all: it may be copied, merged or moved."""
    return has_only(op, ("none",), context)


def is_removable(op: Operation, context: Context) -> bool:
    """Whether it may be erased once its results are unused."""
    info = op.info
    return (
        not info.is_terminator and "SymbolOpInterface" not in info.traits and has_only(op, HARMLESS, context)
    )


def has_only(op: Operation, effects: Container[str], context: Context) -> bool:
    info = op.info
    if actual := context.hook(ACTUAL_EFFECTS)[info]:
        return actual(op, context) in effects
    if info.effects != "nested":
        return info.effects in effects
    return all(
        has_only(inner, effects, context)
        for region in op.regions
        for block in region.blocks
        for inner in block
    )
