"""The ops that no result and no effect needs."""

from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.analysis.effects import effects_of, is_structural
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation

# Each of these has a generator of its own, so no other op can tell whether it ran.
_RANDOM = {"tf.RandomUniform", "tf.RandomUniformInt", "tf.RandomStandardNormal", "tf.TruncatedNormal"}


def unused_ops(block: Block, must_run: Callable[[Operation], bool]) -> dict[Operation, None]:
    """Last first."""
    unused: dict[Operation, None] = {}
    gone: set[Operation] = set()
    for op in reversed(block):
        is_used = any(user not in gone for result in op.results for user, _ in result.uses)
        if not is_used and not is_structural(op) and not must_run(op):
            unused[op] = None
            gone.update(op.walk())
    return unused


def erase_unused_ops(block: Block, context: Context) -> None:
    """Unlike canonicalizing, this goes by all that is known of effects, and rewrites nothing."""
    for op in unused_ops(block, lambda op: op.name not in _RANDOM and effects_of(op, context).may_write):
        op.erase()
