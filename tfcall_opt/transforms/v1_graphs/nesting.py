"""Arranging the nodes of a v1 graph as a sequence of plain nodes, conditionals and loops."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import components
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.executor.ops import ISLAND, SINK, SOURCE, data_operands
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.transforms.v1_graphs.nodes import ENTER, EXIT, LOOP_CONDITION, MERGE, SWITCHES, origin
from tfcall_opt.transforms.v1_graphs.scopes import Level, Scope, Scopes, UnstructuredError, is_loop_variable


class Conditional(NamedTuple):
    # One of its Switch nodes, which comes earlier in the sequence.
    switch: Operation
    # In the order of a Switch's results.
    sides: list[list[Step]]
    # Each with the position of the operand that each side gives.
    merges: dict[Operation, list[int]]


class Variable(NamedTuple):
    merge: Operation
    enter: Operation
    sink: Operation


class Loop(NamedTuple):
    variables: list[Variable]
    invariants: list[Operation]
    verdict: Operation
    condition: list[Step]
    body: list[Step]
    # Each with the position of its variable.
    exits: dict[Operation, int]


Step = Operation | Conditional | Loop


def arrange(graph: Operation, context: Context) -> list[Step]:
    """Each step comes after all that it waits for. Raises `UnstructuredError`, and changes nothing."""
    *nodes, fetch = graph.body.ops()
    scopes = Scopes(nodes)
    in_loop = any(isinstance(level.subject, str) for value in fetch.operands for level in scopes.of(value))
    if in_loop or any(map(scopes.of, data_operands(fetch))):
        raise UnstructuredError(fetch, "takes a value from inside a branch or loop")
    return _Arranger(scopes, context).steps([node for node in nodes if node.info is not SOURCE], ())


class _Arranger:
    def __init__(self, scopes: Scopes, context: Context) -> None:
        self._scopes = scopes
        self._scope = scopes.of_node
        self._context = context
        self._position = {node: index for index, node in enumerate(scopes.sources)}

    def steps(self, nodes: list[Operation], scope: Scope) -> list[Step]:
        """For nodes in `scope` or inside it."""
        depth, among = len(scope), {*nodes}
        sources = {node: [s for s in self._scopes.sources[node] if s in among] for node in nodes}
        spare = self._spare(nodes, sources, depth)
        groups = self._groups(nodes, sources, spare, depth)
        leader = {node: group[0] for group in groups for node in group}
        members = {group[0]: group for group in groups}

        def awaited(first: Operation) -> list[Operation]:
            return [leader[s] for node in members[first] for s in sources[node] if leader[s] is not first]

        # A stage ends with its conditionals and loops. Those of one stage need nothing of each other.
        stages: dict[Operation, int] = {}
        parts: dict[tuple[int, bool, Value | str | None], list[Operation]] = {}
        for first, *others in components(members, awaited):
            if others:
                raise UnstructuredError(first, "is in a branch or loop that needs its own result")
            stage = max([stages[source] for source in awaited(first)], default=0)
            is_nested = len(self._scope[first]) > depth and first not in spare
            stages[first] = stage + is_nested
            if first not in spare:
                subject = self._scope[first][depth].subject if is_nested else None
                parts.setdefault((stage, is_nested, subject), []).extend(members[first])
        steps: list[Step] = []
        for (_, is_nested, subject), part in sorted(parts.items(), key=lambda item: item[0][:2]):
            if not is_nested:
                steps += part
            elif isinstance(subject, str):
                steps.append(self._loop(part, (*scope, Level(subject))))
            else:
                steps.append(self._conditional(self._with_sources(part, spare), scope))
        return steps

    def _spare(
        self, nodes: list[Operation], sources: dict[Operation, list[Operation]], depth: int
    ) -> set[Operation]:
        """Pivots and constants in branches. Conditionals on one selector share them, and each gets a copy."""
        spare: set[Operation] = set()
        for node in nodes:
            inner = self._scope[node][depth:]
            in_branch = inner and not any(isinstance(level.subject, str) for level in inner)
            is_free = all(source in spare or len(self._scope[source]) == depth for source in sources[node])
            if in_branch and is_free and _computes_nothing(node):
                spare.add(node)
        return spare

    def _groups(
        self,
        nodes: list[Operation],
        sources: dict[Operation, list[Operation]],
        spare: Container[Operation],
        depth: int,
    ) -> list[list[Operation]]:
        """The nodes of a loop go together, and so do those that are connected inside a conditional."""
        ties: dict[Operation, list[Operation]] = {node: [] for node in nodes}
        loops: dict[str, Operation] = {}
        for node in nodes:
            if len(self._scope[node]) == depth or node in spare:
                continue
            subject = self._scope[node][depth].subject
            if isinstance(subject, str):
                tied = [loops.setdefault(subject, node)]
            else:
                inside = [s for s in sources[node] if len(self._scopes.of(s.results[-1])) > depth]
                tied = [source for source in inside if source not in spare]
            for other in tied:
                ties[node].append(other)
                ties[other].append(node)
        return [*map(self._in_order, components(nodes, ties.__getitem__))]

    def _in_order(self, nodes: Iterable[Operation]) -> list[Operation]:
        return sorted(nodes, key=self._position.__getitem__)

    def _with_sources(self, nodes: Iterable[Operation], among: Container[Operation]) -> list[Operation]:
        found = {*nodes}
        pending = [*found]
        while pending:
            new = [s for s in self._scopes.sources[pending.pop()] if s in among and s not in found]
            found.update(new)
            pending += new
        return self._in_order(found)

    def _conditional(self, nodes: list[Operation], scope: Scope) -> Conditional:
        depth = len(scope)
        subject, _, count = self._scope[nodes[0]][depth]
        merges = dict.fromkeys([n for n in nodes if n.info is MERGE and self._scopes.of(n.result) == scope])
        inner = [node for node in nodes if node not in merges]
        sides = []
        for side in [Level(subject, index, count) for index in range(count)]:
            sides.append(self.steps([n for n in inner if self._scope[n][depth] == side], (*scope, side)))
        switch = next(
            source
            for node in nodes
            for source in self._scopes.sources[node]
            if source.info in SWITCHES
            and self._scopes.of(source.result) == (*scope, Level(subject, 0, count))
        )
        return Conditional(switch, sides, {merge: self._operands_by_side(merge) for merge in merges})

    def _operands_by_side(self, merge: Operation) -> list[int]:
        sides = [self._scopes.of(value)[-1].side for value in data_operands(merge)]
        return [*map(sides.index, range(len(sides)))]

    def _loop(self, nodes: list[Operation], scope: Scope) -> Loop:
        nodes = self._in_order(nodes)
        own = [node for node in nodes if self._scope[node] == scope]
        verdicts = [node for node in own if node.info is LOOP_CONDITION]
        variables = [_variable(node) for node in own if is_loop_variable(node)]
        if len(verdicts) != 1 or not variables:
            raise UnstructuredError(nodes[0], "is in a loop that lacks variables, or a single LoopCond")
        verdict, depth = verdicts[0], len(scope)
        ending, going_on = [(*scope, Level(verdict.result, side, 2)) for side in (0, 1)]
        if any(self._scope[variable.sink] != going_on for variable in variables):
            raise UnstructuredError(verdict, "does not alone decide whether its loop goes on")
        enters = [node for node in own if node.info is ENTER]
        frame = {*enters, verdict, *[node for variable in variables for node in variable]}
        last, body, head = [], [], set()
        for node in [node for node in nodes if node not in frame]:
            inner = self._scope[node][: depth + 1]
            if inner == ending:
                last.append(node)
            elif inner == going_on:
                body.append(node)
            else:
                head.add(node)
        # The nodes before the Switch run in each round, so the body computes again what it takes from them.
        repeated = [n for n in self._with_sources([*body, *[v.sink for v in variables]], head) if n in head]
        if acting := next(filter(self._may_write, repeated), None):
            raise UnstructuredError(acting, "has an effect before its loop's Switch that the body waits for")
        deciding = [node for node in head if not _is_switch_of(node, verdict)]
        condition = self.steps(self._in_order(deciding), scope)
        steps = [*self.steps(repeated, scope), *self.steps(body, going_on)]
        invariants = [node for node in enters if node.attribute("is_constant")]
        return Loop(variables, invariants, verdict, condition, steps, _exits(last, variables))

    def _may_write(self, node: Operation) -> bool:
        return node.info is ISLAND and effects_of(node, self._context).may_write


def _computes_nothing(node: Operation) -> bool:
    if node.info is not ISLAND:
        return node.info in SWITCHES
    return all(op.info.is_constant or op.name in ("tf.Identity", "tf.NoOp") for op in node.body.ops()[:-1])


def _is_switch_of(node: Operation, verdict: Operation) -> bool:
    return node.info in SWITCHES and origin(node.operands[1]) is verdict.result


def _variable(merge: Operation) -> Variable:
    makers = {value.op.info: value.op for value in merge.operands if value.op}
    [sink] = [user for user in makers[SOURCE].results[1].users() if user.info is SINK]
    return Variable(merge, makers[ENTER], sink)


def _exits(nodes: list[Operation], variables: list[Variable]) -> dict[Operation, int]:
    """`nodes` are those that run once the loop's condition is false."""
    positions: dict[Value | None, int] = {v.merge.result: index for index, v in enumerate(variables)}
    exits = {}
    for node in nodes:
        if node.info is EXIT:
            switch = origin(node.operands[0]).op
            leaving = origin(switch.operands[0]) if switch and switch.info in SWITCHES else None
            if leaving not in positions:
                raise UnstructuredError(node, "gives something else than one of its loop's variables")
            exits[node] = positions[leaving]
        elif node.info is not ISLAND or not _computes_nothing(node):
            raise UnstructuredError(node, "runs between the end of a loop and its Exit")
    return exits
