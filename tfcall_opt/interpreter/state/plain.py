"""Assertions, printing, reading a file, and ops that have nothing to do."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.values import Array, boxed, demand, integer
from tfcall_opt.ir.spelling import from_bytes


@runs("Assert")
def _assert(site: Site, condition: Array, *data: Any) -> None:
    if not integer(condition, "condition"):
        shown = [_summary(boxed(value), site.attr("summarize", 3)) for value in data]
        demand(
            False,
            " ".join(["the assertion does not hold:" if data else "the assertion does not hold", *shown]),
        )


def _summary(array: Array, count: int) -> str:
    count = array.size if count < 0 else count
    words = [from_bytes(item) if isinstance(item, bytes) else str(item) for item in array.flat[:count]]
    return f"[{' '.join(words)}{'...' * (array.size > count)}]"


@runs("NoOp", "PrintV2", "DisableCopyOnRead", "ConsumeMutexLock")
def _nothing(site: Site, *operands: Any) -> None:
    return None


@runs("Print", "PlaceholderWithDefault", "GuaranteeConst", "DebugIdentityV2", "DebugGradientIdentity")
def _first(site: Site, value: Any, *printed: Any) -> Any:
    return value


@runs("FakeParam", "MutexV2", "MutexLock")
def _token(site: Site, *operands: Any) -> Array:
    """Nothing looks at these: one stands in for what the other branch gives, and a run has one thread."""
    return numpy.zeros([size or 0 for size in site.attr("shape") or ()], site.dtype)


@runs("ReadFile")
def _read_file(site: Site, path: Array) -> Array:
    return boxed(site.state.assets.content(path.item(), site.op))
