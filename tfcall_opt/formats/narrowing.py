"""Choosing signatures in a SavedModel that was read as MLIR, so that the passes see only those."""

from __future__ import annotations

from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import choose_signatures, signatures_of
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols


def keep_chosen_signatures(root: Operation, context: Context, choice: ModelChoice) -> None:
    """In other MLIR, public functions may call each other, so the choice is left to the writer."""
    if SEMANTICS not in root.attrs:
        return
    signatures = signatures_of(root)
    keys = choose_signatures([*signatures], choice.signatures, choice.for_graphdef, root.location)
    if unwanted := {*signatures.values()} - {signatures[key] for key in keys}:
        for function in unwanted:
            function.erase()
        context.forget_analyses()
        erase_dead_symbols(root, context.symbols)
        context.forget_analyses()
