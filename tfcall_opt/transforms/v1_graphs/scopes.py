"""In which branch of which conditional, and in which loop, each node of a v1 graph runs."""

from __future__ import annotations

from typing import NamedTuple

from tfcall_opt.analysis.callgraph import components
from tfcall_opt.dialects.tf.executor.ops import CONTROL, ISLAND, SINK, SOURCE, data_operands
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import element_of
from tfcall_opt.transforms.v1_graphs.nodes import (
    ENTER,
    EXIT,
    LOOP_CONDITION,
    MERGE,
    SWITCHES,
    controls_of,
    inputs_of,
    origin,
)


class UnstructuredError(Exception):
    """The graph is not made of nested conditionals and loops, or we cannot tell that it is."""

    def __init__(self, node: Operation, reason: str) -> None:
        super().__init__(f"this {node.name} {reason}")
        self.node = node


class Level(NamedTuple):
    """One of the sides that a selector picks, or with a string for its subject, the loop of that name."""

    subject: Value | str
    side: int = 0
    sides: int = 0


# From the outermost inwards. A loop's body is side 1 of its LoopCond, inside the loop.
Scope = tuple[Level, ...]


def is_loop_variable(node: Operation) -> bool:
    return node.info is MERGE and any(value.op and value.op.info is SOURCE for value in node.operands)


def is_loop_selector(subject: Value | str) -> bool:
    return isinstance(subject, Value) and subject.op is not None and subject.op.info is LOOP_CONDITION


def is_invariant(enter: Operation) -> bool:
    return bool(enter.attribute("is_constant"))


class Scopes:
    """An Enter, Exit or Merge counts as inside what it opens or closes."""

    def __init__(self, nodes: list[Operation]) -> None:
        self.of_node: dict[Operation, Scope] = {}
        self._of_value: dict[Value, Scope] = {}
        self.sources: dict[Operation, list[Operation]] = {node: [] for node in nodes}
        self._inputs = {node: inputs_of(node) for node in nodes}
        for node, inputs in self._inputs.items():
            makers = [value.op for value in inputs if value.op is not None and value.op in self.sources]
            self.sources[node] = [maker for maker in dict.fromkeys(makers) if maker.info is not SOURCE]
        # A loop is where its variables come from. Its invariants may come from further out.
        enters = [node for node in reversed(nodes) if node.info is ENTER and not is_invariant(node)]
        self._first_enters = {node.attribute("frame_name"): node for node in enters}
        for node, *others in components(nodes, self._needed_first):
            if others:
                raise UnstructuredError(node, "enters a loop that it also follows")
            if node.info is not SOURCE:
                self._place(node)

    def of(self, value: Value) -> Scope:
        """Where it is live."""
        return self._of_value.get(value, ())

    def _needed_first(self, node: Operation) -> list[Operation]:
        first = self._first_enters.get(node.attribute("frame_name")) if node.info is ENTER else None
        return [*self.sources[node], *([first] if first else [])]

    def _place(self, node: Operation) -> None:
        if node.info is not ISLAND and any(is_reference(element_of(v.type)) for v in node.operands):
            raise UnstructuredError(node, "takes a reference variable, which no function can")
        if node.info is MERGE:
            scope, after = self._merged(node)
        else:
            scope = after = self._innermost(node, self._inputs[node][node.info is SINK :])
        if node.info is ENTER:
            scope = after = self._entered(node, scope)
        elif node.info is EXIT:
            if not scope or not is_loop_selector(scope[-1].subject) or scope[-1].side:
                raise UnstructuredError(node, "does not follow the Switch of a loop")
            after = scope[:-2]
        elif node.info is LOOP_CONDITION and not (scope and isinstance(scope[-1].subject, str)):
            raise UnstructuredError(node, "is not directly inside a loop")
        elif node.info not in (ISLAND, MERGE, SINK, LOOP_CONDITION, *SWITCHES):
            raise UnstructuredError(node, "has no counterpart outside a graph")
        self.of_node[node] = scope
        self._of_value.update(dict.fromkeys(node.results, after))
        if node.info in SWITCHES:
            selector, sides = _selector(node), node.results[:-1]
            self._of_value.update({v: (*scope, Level(selector, v.index, len(sides))) for v in sides})

    def _innermost(self, node: Operation, inputs: list[Value]) -> Scope:
        scopes = []
        for value in inputs:
            if value.op is not None and _lasts_one_round(value.op):
                raise UnstructuredError(node, "takes a loop's variable, and not through its Merge")
            scopes.append(self.of(value))
        innermost = max(scopes, key=len, default=())
        if any(innermost[: len(scope)] != scope for scope in scopes):
            raise UnstructuredError(node, "has inputs from two branches or loops that are not nested")
        captured = [value for value in inputs if len(self.of(value)) < len(innermost)]
        if any(is_reference(element_of(value.type)) for value in captured):
            raise UnstructuredError(node, "takes a reference variable, which no function can")
        return innermost

    def _entered(self, enter: Operation, outer: Scope) -> Scope:
        frame = enter.attribute("frame_name")
        first = self._first_enters.get(frame)
        if first is enter:
            return *outer, Level(frame)
        around = self.of_node[first][:-1] if first else None
        if around is None or outer != (around[: len(outer)] if is_invariant(enter) else around):
            raise UnstructuredError(enter, "enters its loop from another place than the loop's variables")
        return *around, Level(frame)

    def _merged(self, merge: Operation) -> tuple[Scope, Scope]:
        """The scope of one of its values, and that of its results."""
        values = data_operands(merge)
        if is_loop_variable(merge):
            starts = [v for v in values if v.op and v.op.info is ENTER and not is_invariant(v.op)]
            if len(values) != 2 or len(starts) != 1 or controls_of(merge) or merge.results[1].uses:
                raise UnstructuredError(merge, "does not simply join an Enter and a NextIteration")
            return self.of(starts[0]), self.of(starts[0])
        scopes = [self._innermost(merge, [value]) for value in values]
        scope = scopes[0]
        if len(scopes) > 1:
            subject, _, sides = scope[-1] if scope else Level("")
            wanted = {(*scope[:-1], Level(subject, side, sides)) for side in range(sides)}
            if len(scopes) != sides or {*scopes} != wanted or is_loop_selector(subject):
                raise UnstructuredError(merge, "does not take one value from each side of one selector")
        # A Merge waits for its control edges, dead or live.
        for awaited in [self.of(value) for value in merge.operands if value.type is CONTROL]:
            if not any(scope[: len(awaited)] == awaited for scope in scopes):
                raise UnstructuredError(merge, "waits for a node in another branch or loop")
        return scope, scope[:-1] if len(scopes) > 1 else scope


def _lasts_one_round(node: Operation) -> bool:
    return node.info is SOURCE or (node.info is ENTER and not is_invariant(node))


def _selector(switch: Operation) -> Value:
    """The same for all Switch nodes of a conditional, by whatever way it reaches each."""
    value = origin(switch.operands[1])
    while (op := value.op) and (op.info in SWITCHES or (op.info is ENTER and is_invariant(op))):
        passed = origin(op.operands[0])
        # Only a Switch that takes the LoopCond itself belongs to the loop.
        if is_loop_selector(passed):
            break
        value = passed
    return value
