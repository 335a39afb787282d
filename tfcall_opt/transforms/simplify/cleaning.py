"""Removing the ops that change nothing, repeat an equal op, or are not used."""

from __future__ import annotations

from tfcall_opt.analysis.effects import ALLOCATES, NONE, Effects, effects_of
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME
from tfcall_opt.dialects.tf.traits import HINTS
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.transforms.merging import Merger
from tfcall_opt.transforms.simplify.idle import IDLE_OPS, UNFED_PLACEHOLDERS, is_fed_only_at_arguments
from tfcall_opt.transforms.simplify.regrouping import REGROUPING


def _effects_to_merge_by(op: Operation, context: Context) -> Effects:
    """Each op that names a table gives the same one. tf2onnx needs each loop to fill a list of its own."""
    if op.name == "tf.TensorListReserve":
        return ALLOCATES
    is_named_table = op.name == "tf.HashTableV2" and op.attribute("shared_name") not in ("", ANONYMOUS_NAME)
    return NONE if is_named_table else effects_of(op, context)


def remove_idle_ops(module: Operation, context: Context) -> None:
    patterns = (IDLE_OPS, REGROUPING, *[UNFED_PLACEHOLDERS] * is_fed_only_at_arguments(module))
    canonicalize(module, context, GreedyOptions(-1, patterns=patterns))
    Merger(context, _effects_to_merge_by, HINTS).run(module)
