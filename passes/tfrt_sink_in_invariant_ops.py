from __future__ import annotations

from collections.abc import Iterator

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.control_flow import passed_indices
from tfcall_opt.dialects.tf.ops import accepts_any_shape, build_cast
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.pipeline.base import Pass

_CALLS = ("tf.BatchFunction", "tf.StatefulPartitionedCall", "tf.If")


class TfrtSinkInInvariantOps(Pass):
    """Copy constants, variable handles and hash tables into the functions that they are passed to.

    A tf.Const, tf.VarHandleOp or tf.HashTableV2 is followed through tf.BatchFunction,
    tf.StatefulPartitionedCall and tf.If, however deep. Where another kind of op uses it, a copy at the start
    of that function takes the argument's place. Signatures and calls stay as they are. A callee is skipped
    if it is public, or if more than one op names it.

    Nothing is copied that would be another value there: an anonymous variable, a table without a
    `shared_name`, or a constant that tf.BatchFunction joins with those of other requests.
    """

    works_on = _CALLS

    def run(self, module: Operation) -> None:
        self._users = users_by_symbol(module, self.context.symbols)
        # Only one op calls a callee, so no two values can reach the same argument.
        originals: dict[Value, Operation] = {}
        for original in filter(
            _has_equal_copies, module.find("tf.Const", "tf.VarHandleOp", "tf.HashTableV2")
        ):
            reached = [original.result]
            for value in reached:
                reached += self._arguments_fed_by(value, original)
            originals.update(dict.fromkeys(reached[1:], original))
        for argument in sorted(originals, key=lambda argument: -argument.index):
            self._sink(originals[argument], argument)

    def _arguments_fed_by(self, value: Value, original: Operation) -> Iterator[Value]:
        for call, position in value.uses:
            if not _passes_on(call, position) or _is_batched(original, call, position):
                continue
            passed = passed_indices(call)
            for callee in dict.fromkeys([self.context.symbols.resolve(call, n) for n in call.attrs.symbols]):
                if (
                    callee is not None
                    and has_body(callee)
                    and visibility(callee) != "public"
                    and self._users[callee] == [call]
                    and len(callee.body.arguments) == len(passed)
                ):
                    yield callee.body.arguments[position - passed.start]

    def _sink(self, original: Operation, argument: Value) -> None:
        uses = [(user, position) for user, position in argument.uses if not _passes_on(user, position)]
        if not uses:
            return
        assert argument.block is not None
        build = Builder(argument.block, argument.block.first, original.location)
        copy = exact = build.create(original.info, (), original.result_types, original.attrs).result
        if copy.type is not argument.type and not all(accepts_any_shape(user) for user, _ in uses):
            exact = build_cast(build, copy, argument.type)
        for user, position in uses:
            user.set_operand(position, copy if accepts_any_shape(user) else exact)
        self.statistics["ops-copied"] += 1


def _passes_on(user: Operation, position: int) -> bool:
    """A branch needs its condition itself."""
    return user.name in _CALLS and position in passed_indices(user)


def _has_equal_copies(op: Operation) -> bool:
    name = op.attribute("shared_name")
    return bool(name) if op.name == "tf.HashTableV2" else name != ANONYMOUS_NAME


def _is_batched(original: Operation, call: Operation, position: int) -> bool:
    """Batches are joined along the first axis, which a scalar lacks."""
    return (
        call.name == "tf.BatchFunction"
        and original.info.is_constant
        and original.result.type.shape != ()
        and position in call.groups("operand")["in_tensors"]
    )
