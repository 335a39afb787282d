"""Which nodes of a model run.

TensorFlow puts the nodes of a call, branch or loop in its place, and then runs only those that a fetch needs.
So an effect that only guards a result runs only if that result is used, wherever that may be.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.analysis.callgraph import functions_in, named_symbols
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.control_flow import (
    BRANCHES,
    FUNCTIONAL_FORMS,
    LOOPS,
    functions_of,
    giving_bodies,
    passed_indices,
)
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import (
    CONTROL,
    GRAPH,
    ISLAND,
    SOURCE,
    graph_of_function,
    sole_sequence,
    wrapped_op,
)
from tfcall_opt.dialects.tf.executor.pruning import is_entry, must_execute
from tfcall_opt.dialects.tf.inlining import is_inlined_at_run_time
from tfcall_opt.dialects.tf.ops import LEGACY_CALL
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import is_numeric
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import TensorType


def can_stand_in(value: Value) -> bool:
    """Whether a constant can take the place of a value that nothing looks at."""
    type = value.type
    return isinstance(type, TensorType) and (is_numeric(type.element) or type.element is TfType("string"))


def expanded_functions(op: Operation, context: Context) -> list[Operation]:
    """The functions whose nodes take the place of this op. None if it runs as one node."""
    functions = functions_of(op, context.symbols) if op.attrs.symbols else []
    if not functions or not all(has_body(f) and len(f.regions[0].blocks) == 1 for f in functions):
        return []
    if any(len(f.body.arguments) != len(passed_indices(op)) for f in functions):
        return []
    if any(len(f.body.terminator.operands) != len(op.results) for f in giving_bodies(op, functions)):
        return []
    if op.name in FUNCTIONAL_FORMS:
        return functions if op.attrs.get("_lower_using_switch_merge") is TRUE else []
    return functions if op.info is not LEGACY_CALL and is_inlined_at_run_time(op, functions[0]) else []


class Demand:
    """`needed` has values, and the ops and functions whose control results are waited for."""

    def __init__(self, module: Operation, context: Context) -> None:
        self._context = context
        self.needed: set[Value | Operation] = set()
        # The nodes, ops and functions of which anything runs.
        self.started: set[Operation] = set()
        # For each function that runs, the ops whose place it takes.
        self.users: dict[Operation, list[Operation]] = {}
        # The functions that also run as they are, without taking an op's place.
        self.whole: set[Operation] = set()
        self._pending: list[Value | Operation] = []
        for function in filter(has_body, functions_in(module)):
            if is_entry(function) or visibility(function) != "private":
                self._run_whole(function)
        while self._pending:
            item = self._pending.pop()
            self._follow_value(item) if isinstance(item, Value) else self._follow_control(item)

    def _need(self, items: Iterable[Value | Operation]) -> None:
        for item in items:
            if item not in self.needed:
                self.needed.add(item)
                self._pending.append(item)

    def _run_whole(self, function: Operation) -> None:
        """An entry runs what it fetches. Any other function also runs all its nodes with an effect."""
        if function in self.whole or not has_body(function):
            return
        self.whole.add(function)
        self._need(
            [function, *[v for block in function.regions[0].blocks for v in block.terminator.operands]]
        )
        if graph := graph_of_function(function):
            *nodes, fetch = graph.body.ops()
            if is_entry(function) and fetch.operands:
                nodes = [*filter(must_execute, nodes)]
            elif fetch.operands or visibility(function) == "private":
                nodes = [node for node in nodes if effects_of(node, self._context).may_write]
            self._need([value for node in nodes for value in node.results])

    def _start_function(self, function: Operation) -> None:
        if function not in self.started:
            self.started.add(function)
            self.users.setdefault(function, [])
            self._need([value for value in function.body.terminator.operands if not can_stand_in(value)])
            # The results of plain ops wait for all effects.
            self._need([] if graph_of_function(function) else [function])
            for named in named_symbols(function, self._context.symbols):
                self._run_whole(named)

    def _follow_control(self, item: Operation) -> None:
        if item.info.is_function:
            self._start_function(item)
            self._need_effects(item)
        elif functions := self._start(item):
            self._need(item.results if item.name in LOOPS else functions)

    def _need_effects(self, function: Operation) -> None:
        if graph := graph_of_function(function):
            island = sole_sequence(graph)
            self._need(island.results if island else graph.body.terminator.operands[len(graph.results) :])
            return
        ops = [op for block in function.regions[0].blocks for op in block.ops()[:-1]]
        self._need([op for op in ops if effects_of(op, self._context).may_write])

    def _follow_value(self, value: Value) -> None:
        op, index = value.op, value.index
        if op is None:
            function = value.block.region.op if value.block and value.block.region else None
            for user in self.users.get(function, ()) if function else ():
                self._need_passed(user, index)
        elif op.info is GRAPH and op.parent and op.parent.info.is_function and graph_of_function(op.parent):
            self._need([op.body.terminator.operands[index]])
        elif op.info is ISLAND and (inner := wrapped_op(op)):
            self.started.add(op)
            self._need([*op.operands, inner if value.type is CONTROL else inner.results[index]])
        elif functions := self._start(op):
            self._need([f.body.terminator.operands[index] for f in giving_bodies(op, functions)])
            self._need([op.operands[index]] if op.name in LOOPS else ())

    def _need_passed(self, user: Operation, index: int) -> None:
        passed = user.operands[passed_indices(user)[index]]
        self._need([passed, user.results[index]] if user.name in LOOPS else [passed])

    def _start(self, op: Operation) -> Sequence[Operation]:
        """Returns the functions that take its place."""
        functions = expanded_functions(op, self._context)
        if op not in self.started:
            self.started.add(op)
            self._expand(op, functions) if functions else self._run_as_one(op)
        return functions

    def _run_as_one(self, op: Operation) -> None:
        ops = op.walk()
        inside = {*ops}
        self._need([value for inner in ops for value in inner.operands if value.op not in inside])
        for inner in ops:
            for function in named_symbols(inner, self._context.symbols) if inner.attrs.symbols else ():
                self._run_whole(function)
        if op.info is SOURCE:
            self._need(op.results[1].users())

    def _expand(self, op: Operation, functions: Sequence[Operation]) -> None:
        for function in dict.fromkeys(functions):
            self._start_function(function)
            self.users[function].append(op)
            for argument in function.body.arguments:
                if argument in self.needed:
                    self._need_passed(op, argument.index)
        # Under v1 control flow an operand also says whether the op runs, and in which loop.
        graph = op.parent.parent if op.parent and op.parent.info is ISLAND else None
        is_gated = graph is not None and v1_control_flow(graph) is not None
        self._need([value for value in op.operands if is_gated or not can_stand_in(value)])
        if op.name in LOOPS:
            # Each round waits for the first value, and for the body's control results, not the condition's.
            self._need([*op.results[:1], *functions[0].body.terminator.operands, functions[1]])
        else:
            # A session expands no call whose effects that would lose.
            self._need(op.operands[:1] if op.name in BRANCHES else [op])
