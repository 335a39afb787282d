"""Finding what holds in every round of a loop, by running it on facts without touching the IR."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS, LOOPS, functions_of
from tfcall_opt.dialects.tf.executor.ops import GRAPH, SINK, data_operands
from tfcall_opt.dialects.tf.ops import LOCAL_CALLS
from tfcall_opt.dialects.tf.shapes.facts import (
    Fact,
    Facts,
    confined,
    either,
    named_sizes,
    settled_or_stated,
    stated_fact,
    type_fact,
)
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.ir.core import Block, Operation
from tfcall_opt.ir.symbols import SymbolTables, function_type, has_body
from tfcall_opt.ir.types import Type

# Past these limits, what is inside a function or region is taken from its types.
_MAX_ROUNDS = 8
_MAX_DEPTH = 40
_MAX_STEPS = 50_000
# A loop runs its body several times, so it counts for more.
_DEPTH_OF_LOOP = 8


class Trial:
    """Assumes that what enters a loop stays so, and gives up each assumption that a round breaks."""

    def __init__(
        self,
        symbols: SymbolTables,
        resized: Mapping[Type, Type] | None,
        observe: Callable[[Operation, Facts], None] | None = None,
    ) -> None:
        self._symbols = symbols
        self._resized = resized
        self._observe = observe
        self._steps_left = _MAX_STEPS
        self._depth = 0
        self._running: set[Block] = set()

    def carried(self, loop: Operation, facts: Facts) -> list[Fact]:
        """What holds for the values of a While or WhileRegion, before the first round and after any."""
        if loop.regions:
            body, outer = loop.regions[1].blocks, facts
            stated = body[0].terminator.operand_types
        elif functions := functions_of(loop, self._symbols):
            body, outer = functions[1].regions[0].blocks, None
            stated = function_type(functions[1]).results
        else:
            return []
        carried = [facts[operand] for operand in loop.operands]
        self._depth += _DEPTH_OF_LOOP
        for _ in range(_MAX_ROUNDS):
            after = self._results(body, carried, outer) or [*map(type_fact, stated)]
            before, carried = carried, [*map(either, carried, after)]
            if carried == before:
                break
        else:
            carried = [*map(either, carried, map(type_fact, stated))]
        self._depth -= _DEPTH_OF_LOOP
        return carried

    def run_graph(self, graph: Operation, facts: Facts) -> None:
        """Enter in `facts` what holds for the nodes of a graph, in every round of its loops."""
        nodes = graph.body.ops()
        sinks = {node.operands[0].op: node for node in nodes if node.info is SINK}
        fed: dict[Operation | None, Fact] = {}
        for _ in range(_MAX_ROUNDS):
            for node in nodes:
                if node in fed:
                    facts[node.result] = settled_or_stated(node.result, fed[node])
                elif node.name == "tf_executor.Merge" and not fed:
                    entering = [facts[value] for value in data_operands(node) if value.op not in sinks]
                    self._enter(node, [reduce(either, entering)] if entering else [], facts)
                else:
                    self._step(node, facts)
            now = {source: confined(facts[sink.operands[1]]) for source, sink in sinks.items()}
            before, fed = fed, {source: either(fed.get(source, fact), fact) for source, fact in now.items()}
            if fed == before:
                return
        for node in nodes:
            self._step(node, facts)

    def _results(
        self, body: Sequence[Block], arguments: Sequence[Fact], outer: Facts | None
    ) -> list[Fact] | None:
        if len(body) != 1 or len(body[0].arguments) != len(arguments) or body[0] in self._running:
            return None
        if self._depth >= _MAX_DEPTH or self._steps_left <= 0:
            return None
        [block], facts = body, Facts(self._resized, outer)
        facts.update(zip(block.arguments, map(settled_or_stated, block.arguments, arguments), strict=True))
        self._running.add(block)
        self._depth += 1
        for op in block.ops():
            self._step(op, facts)
        self._depth -= 1
        self._running.remove(block)
        visible = named_sizes(arguments).__contains__
        return [confined(facts[value], visible) for value in block.terminator.operands]

    def call(self, callee: Operation, arguments: Sequence[Fact]) -> list[Fact]:
        results = self._results(callee.regions[0].blocks, arguments, None) if has_body(callee) else None
        return results or [*map(type_fact, function_type(callee).results)]

    def _step(self, op: Operation, facts: Facts) -> None:
        self._steps_left -= 1
        if self._observe:
            self._observe(op, facts)
        try:
            learned = self._learned(op, facts)
        except ContradictionError:
            learned = []
        self._enter(op, learned, facts)

    def _enter(self, op: Operation, learned: Sequence[Fact], facts: Facts) -> None:
        for index, result in enumerate(op.results):
            facts[result] = (
                settled_or_stated(result, learned[index]) if index < len(learned) else stated_fact(result)
            )

    def _learned(self, op: Operation, facts: Facts) -> Sequence[Fact]:
        if op.name in LOOPS:
            return self.carried(op, facts)
        if op.name in FUNCTIONAL_FORMS:
            arguments = [facts[operand] for operand in op.operands[1:]]
            branches = [self.call(branch, arguments) for branch in functions_of(op, self._symbols)]
            return [reduce(either, results) for results in zip(*branches, strict=False)]
        if op.info in LOCAL_CALLS or op.name == "func.call":
            callee = self._symbols.callee(op)
            if callee is None or not callee.info.is_function or op.attribute("_disable_call_shape_inference"):
                return []
            return self.call(callee, [facts[operand] for operand in op.operands])
        self._depth += 1
        if op.info is GRAPH:
            self.run_graph(op, facts)
        else:
            for region in op.regions:
                for inner in region.blocks[0].ops() if len(region.blocks) == 1 else ():
                    self._step(inner, facts)
        self._depth -= 1
        return inferred_facts(op, facts)
