"""A model with one signature, as ONNX needs it. The public functions of a GraphDef are parts of one."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import edit_body
from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES, SEMANTICS, SESSION_INITIALIZER
from tfcall_opt.dialects.tf.signatures import (
    ENTRY,
    TABLE_INITIALIZER,
    Ends,
    choose_signatures,
    keys_of,
    signatures_of,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import PRIVATE, reference_to
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols


def keep_one_signature(module: Operation, context: Context, wanted: Sequence[str]) -> None:
    """Another might write a variable that this one only reads."""
    if SEMANTICS not in module.attrs:
        _declare_table_initializers(module)
    signatures = signatures_of(module)
    kept = {signatures[key] for key in choose_signatures([*signatures], wanted, True, module.location)}
    if not wanted and SEMANTICS not in module.attrs and all(ENTRY in f.attrs for f in signatures.values()):
        kept.update([function for function in signatures.values() if Ends.of(function).outputs])
    for function in {*signatures.values()} - kept:
        function.attrs = function.attrs.without(EXPORTED_NAMES).updated({"sym_visibility": PRIVATE})
    erase_dead_symbols(module, context.symbols)


def _declare_table_initializers(module: Operation) -> None:
    """Clients of a GraphDef run its `init_all_tables` first, as a SavedModel runs its initializers."""
    ends = {function: Ends.of(function) for function in signatures_of(module).values()}
    first = [f for f, own in ends.items() if TABLE_INITIALIZER in own.control_outputs and not own.outputs]
    if first and len(first) < len(ends):
        attrs = DictAttr.of({"initializers": ArrayAttr(tuple(map(reference_to, first)))})
        module.body.append(Operation(SESSION_INITIALIZER, (), (), attrs, module.location))


def joined(parts: Sequence[Operation]) -> Operation:
    """The first, with the outputs of all. Inputs of one name are one input."""
    function, *others = dict.fromkeys(parts)
    for other in others:
        (inputs, outputs, _), theirs = keys_of(function), keys_of(other)
        added = {
            name: x.type
            for name, x in zip(theirs.inputs, other.body.arguments, strict=True)
            if name not in inputs
        }
        edit_body(function.regions[0], [*range(len(inputs)), *added.values()])
        arguments = dict(zip([*inputs, *added], function.body.arguments, strict=True))
        copies: dict[Value, Value] = {x: arguments[theirs.inputs[x.index]] for x in other.body.arguments}
        for op in other.body.ops()[:-1]:
            clone_op(op, copies).insert_before(function.body.terminator)
        results = [copies[value] for value in other.body.terminator.operands]
        edit_body(function.regions[0], None, [*range(len(outputs)), *results])
        function.set(ENTRY, Ends([*arguments], [*outputs, *theirs.outputs]).attribute())
    return function
