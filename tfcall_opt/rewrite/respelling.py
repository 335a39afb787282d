"""The canonical rewrites that a model is spared, because the programs that read it match exact forms.

OpenCV, TFLite's converter and tf2onnx look for ops by name, in the order that Keras gives their operands. An
op that is spelled another way saves nothing, and may stop them.
"""

from __future__ import annotations

from typing import TypeVar

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.rewrite.patterns import CANONICAL, PatternSet, Rewrites

F = TypeVar("F")

_RESPELLINGS: set[object] = set()


def respelling(rewrite: F) -> F:
    """Mark a canonical folder or pattern as one that `KEEPING_FORMS` leaves out."""
    _RESPELLINGS.add(rewrite)
    return rewrite


class _KeepingForms(PatternSet):
    def of(self, info: OpInfo, context: Context) -> Rewrites:
        folders, patterns = CANONICAL.of(info, context)
        return [f for f in folders if f not in _RESPELLINGS], [p for p in patterns if p not in _RESPELLINGS]


# Unlike `CANONICAL`, it does not move a constant to the right of a commutative op either.
KEEPING_FORMS: PatternSet = _KeepingForms()
