"""Casts and variables."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import rewrite_as, tf
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.rewrite.rewriter import Rewriter


@tf.folds("Cast")
def cast_to_the_same_type(cast: Operation) -> Sequence[Value] | None:
    return cast.operands if cast.operands[0].type is cast.results[0].type else None


@tf.canonicalizes("Cast")
def read_through_cast(cast: Operation, rewriter: Rewriter) -> bool:
    """A cast of a handle that is only read changes nothing."""
    uses = cast.results[0].uses
    if not uses or any(user.info.name != "tf.ReadVariableOp" for user, _ in uses):
        return False
    for read in cast.result.users():
        rewrite_as(read, "ReadVariableOp", cast.operands, rewriter)
    return True
