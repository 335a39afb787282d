"""What an operation does besides computing its results."""

from __future__ import annotations

from collections.abc import Container

from tfcall_opt.ir.core import Operation


def is_pure(op: Operation) -> bool:
    """No effects at all: it may be copied, merged or moved."""
    return has_only(op, ("none",))


def is_removable(op: Operation) -> bool:
    """Whether it may be erased once its results are unused."""
    info = op.info
    return not info.is_terminator and "SymbolOpInterface" not in info.traits and has_only(op, HARMLESS)


def has_only(op: Operation, effects: Container[str]) -> bool:
    if op.info.effects != "nested":
        return op.info.effects in effects
    return all(
        has_only(inner, effects) for region in op.regions for block in region.blocks for inner in block
    )


HARMLESS = ("none", "read", "allocate")
