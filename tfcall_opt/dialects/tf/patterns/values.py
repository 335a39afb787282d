"""Casts and variables."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import CAST, new_like, tf
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.rewrite.rewriter import Rewriter


@tf.folds("Cast")
def cast_to_the_same_type(cast: Operation) -> Sequence[Value] | None:
    return cast.operands if cast.operands[0].type is cast.results[0].type else None


@tf.canonicalizes("ReadVariableOp")
def read_through_cast(read: Operation, rewriter: Rewriter) -> bool:
    """A cast of a handle that is only read changes nothing."""
    handle = read.operands[0]
    if handle.op is None or handle.op.info is not CAST:
        return False
    if any(user.info is not read.info for user, _ in handle.uses):
        return False
    rewriter.replace(read, new_like(read, "ReadVariableOp", handle.op.operands))
    return True
