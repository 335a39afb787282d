from __future__ import annotations

from tfcall_opt.analysis.callgraph import functions_in, users_by_symbol
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.dialects.tf.control_flow import edit_body, edit_op, passed_values
from tfcall_opt.dialects.tf.ops import hand_over_uses
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import function_type, has_body, visibility
from tfcall_opt.ir.types import element_of
from tfcall_opt.pipeline.base import Pass

# Calls that tf-opt does not update.
_LEFT_ALONE = ("tf.RemoteCall", "tf_device.launch_func", "tf_device.remote_run")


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
        with Guarded(module, self.context):
            for calls, dropped, forwarded in edits:
                for call in calls:
                    _update_call(call, dropped, forwarded)

    def _is_plain_call(self, op: Operation, function: Operation) -> bool:
        signature = function_type(function)
        return (
            op.name not in _LEFT_ALONE
            and self.context.symbols.callee(op) is function
            and len(passed_values(op)) == len(signature.inputs)
            and len(op.results) <= len(signature.results)
            and len(op.attrs.symbols) == 1
            and not any(name in op.attrs for name in ("arg_attrs", "res_attrs"))
        )


def _trim(function: Operation, calls: list[Operation]) -> tuple[set[int], dict[int, int]]:
    """Returns the arguments that go, and for each result that goes the argument that it repeats."""
    entry = function.body
    ends = {block.terminator: None for block in function.regions[0].blocks if block.terminator.info is RETURN}
    results, forwarded = range(len(function_type(function).results)), {}
    for index in results:
        returned = {end.operands[index] for end in ends}
        repeated = [value.index for value in returned if value.op is None and value.block is entry]
        users = [call for call in calls if index < len(call.results) and call.results[index].uses]
        if repeated and all(
            len(returned) == 1
            and element_of(call.operands[repeated[0]].type) is element_of(call.results[index].type)
            for call in users
        ):
            forwarded[index] = repeated[0]
    dropped = {
        argument.index
        for argument in entry.arguments
        if all(user in ends and index in forwarded for user, index in argument.uses)
    }
    kept = [argument.index for argument in entry.arguments if argument.index not in dropped]
    edit_body(function.regions[0], kept, [index for index in results if index not in forwarded])
    return dropped, forwarded


def _update_call(call: Operation, dropped: set[int], forwarded: dict[int, int]) -> None:
    for result in call.results:
        if result.uses and result.index in forwarded:
            hand_over_uses(result, call.operands[forwarded[result.index]], call)
    if dropped or forwarded:
        operands = [index for index in range(len(call.operands)) if index not in dropped]
        edit_op(call, operands, [index for index in range(len(call.results)) if index not in forwarded])
