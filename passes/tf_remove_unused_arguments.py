from __future__ import annotations

from tfcall_opt.analysis.callgraph import functions_in, users_by_symbol
from tfcall_opt.dialects.tf.ops import hand_over_uses
from tfcall_opt.dialects.upstream.func.editing import select_signature
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.core import BlockArgument, Operation
from tfcall_opt.ir.symbols import function_type, has_body, visibility
from tfcall_opt.ir.types import element_of
from tfcall_opt.pipeline.base import Pass


class TfRemoveUnusedArguments(Pass):
    """Remove the arguments that a private function does not use, and results that only repeat one.

    A function that anything but a plain call names, such as a branch of tf.If, keeps its signature.
    """

    works_on = ("private",)

    def run(self, module: Operation) -> None:
        users = users_by_symbol(module, self.context.symbols)
        edits = []
        for function in functions_in(module):
            calls = users.get(function, [])
            is_ours = has_body(function) and visibility(function) == "private"
            if is_ours and all(self._is_plain_call(call, function) for call in calls):
                edits.append((calls, *_trim(function, calls)))
        for calls, kept, forwarded in edits:
            for call in calls:
                _update_call(call, kept, forwarded)

    def _is_plain_call(self, op: Operation, function: Operation) -> bool:
        signature = function_type(function)
        return (
            "CallOpInterface" in op.info.traits
            and self.context.symbols.callee(op) is function
            and (len(op.operands), len(op.results)) == (len(signature.inputs), len(signature.results))
            and len(op.attrs.symbols) == 1
            and not any(name in op.attrs for name in ("arg_attrs", "res_attrs"))
        )


def _trim(function: Operation, calls: list[Operation]) -> tuple[list[int], dict[int, int]]:
    """Returns the arguments that stay, and for each result that goes the argument that it repeats."""
    entry, end = function.body, function.body.terminator
    forwarded = {
        index: value.index
        for index, value in enumerate(end.operands if end.info is RETURN else ())
        if isinstance(value, BlockArgument)
        and len(function.regions[0].blocks) == 1
        and all(element_of(c.operands[value.index].type) is element_of(c.results[index].type) for c in calls)
    }
    kept = [
        argument.index
        for argument in entry.arguments
        if any(user is not end or index not in forwarded for user, index in argument.uses)
    ]
    results = [index for index in range(len(function_type(function).results)) if index not in forwarded]
    select_signature(function, kept, results)
    return kept, forwarded


def _update_call(call: Operation, kept: list[int], forwarded: dict[int, int]) -> None:
    for result, argument in forwarded.items():
        hand_over_uses(call.results[result], call.operands[argument], call)
    call.set_operands([call.operands[index] for index in kept])
    call.remove_results(forwarded)
