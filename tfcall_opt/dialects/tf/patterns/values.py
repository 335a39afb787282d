"""Casts, variables and assertions."""

from __future__ import annotations

from tfcall_opt.dialects.tf.ops import rewrite_as, tf
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.rewriter import Rewriter


@tf.canonicalizes("Cast")
def read_through_cast(cast: Operation, rewriter: Rewriter) -> bool:
    """A cast of a handle that is only read changes nothing."""
    uses = cast.results[0].uses
    if not uses or any(user.info.name != "tf.ReadVariableOp" for user, _ in uses):
        return False
    for read in cast.result.users():
        rewrite_as(read, "ReadVariableOp", cast.operands, rewriter)
    return True


@tf.canonicalizes("Assert")
def erase_true_assertion(op: Operation, rewriter: Rewriter) -> bool:
    if constant_int(op.operands[0]) != 1:
        return False
    rewriter.erase(op)
    return True
