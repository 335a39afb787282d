"""Removing the ops that no result and no effect needs."""

from __future__ import annotations

from tfcall_opt.analysis.effects import effects_of, is_structural
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation

# Each of these has a generator of its own, so no other op can tell whether it ran.
_RANDOM = {"tf.RandomUniform", "tf.RandomUniformInt", "tf.RandomStandardNormal", "tf.TruncatedNormal"}


def erase_unused_ops(block: Block, context: Context) -> None:
    """Unlike canonicalizing, this goes by all that is known of effects, and rewrites nothing."""
    for op in reversed(block):
        if not op.is_used() and not is_structural(op) and not _must_run(op, context):
            op.erase()


def _must_run(op: Operation, context: Context) -> bool:
    return op.name not in _RANDOM and effects_of(op, context).may_write
