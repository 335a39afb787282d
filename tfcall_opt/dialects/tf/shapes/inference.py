"""Shape inference for passes: refining a module's types, and asking about a value without changing any."""

from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.dialects.tf.shapes.facts import Fact, Facts, stated_fact
from tfcall_opt.dialects.tf.shapes.flow import ShapeFlow
from tfcall_opt.dialects.tf.shapes.lattice import refined, with_shape
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError, Sizes, from_shape, spell
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation, Value
from tfcall_opt.ir.types import Shape, shapes_compatible


def infer_shapes(
    module: Operation,
    context: Context,
    arguments: Mapping[BlockArgument, Shape] | None = None,
    *,
    max_rounds: int = 10,
    like_tf_opt: bool = False,
) -> int:
    """Refine every type that can be, and count the changes. `arguments` are those of entry functions.

    Raises `OptError` at an op that is sure to run and sure to fail.
    """
    given: dict[Operation, dict[Value, Shape]] = {}
    for argument, shape in (arguments or {}).items():
        function = argument.owner.terminator.parent
        assert function is not None
        if not shapes_compatible(shape, argument.type.shape):
            wanted = spell(from_shape(shape) or ())
            raise function.error(
                f"takes a {argument.type} as argument #{argument.index}, which cannot have the shape {wanted}"
            )
        given.setdefault(function, {})[argument] = shape
    flow = ShapeFlow(module, context.symbols, max_rounds, like_tf_opt=like_tf_opt)
    for function, shapes in given.items():
        types = [
            refined(value.type, with_shape(value.type, shapes.get(value)))
            for value in function.body.arguments
        ]
        flow.set_arguments(function, types)
    flow.run()
    return flow.changes


class KnownSizes:
    """Sizes in terms of other values' sizes. Get one with `context.analysis(KnownSizes)`.

    A size is an int, `UNKNOWN`, or an `AxisSize` of the earliest value that is known to have it. That value
    dominates the one asked about. Answers are worked out on demand, and stay true while rewrites keep the
    meaning of values, though an `AxisSize` may then name a value that was erased.
    """

    def __init__(self, context: Context) -> None:
        self._facts = Facts()

    def shape(self, value: Value) -> Sizes | None:
        return self._fact(value).shape

    def elements(self, value: Value) -> Sizes | None:
        """Those of a small tensor of integers or booleans, in row-major order. None if nothing is known."""
        return self._fact(value).elements

    def _fact(self, value: Value) -> Fact:
        facts, pending = self._facts, [value]
        # In a block that is never reached, an op may depend on itself.
        waiting: set[Operation] = set()
        while pending:
            op = pending[-1].op
            if op is None or pending[-1] in facts:
                pending.pop()
                continue
            ends = [block.terminator for region in op.regions for block in region.blocks[:1] if block.last]
            needed = [v for user in (op, *ends) for v in user.operands if v.op and v not in facts]
            if needed and op not in waiting:
                waiting.add(op)
                pending += needed
                continue
            try:
                learned = inferred_facts(op, facts)
            except ContradictionError:
                learned = []
            facts.update(
                zip(op.results, [*learned, *map(stated_fact, op.results[len(learned) :])], strict=True)
            )
        return facts[value]
