"""How far a cycle of calls is followed. Going round one gains nothing, so no call may multiply it."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.callgraph import CallGraph, components, is_call
from tfcall_opt.ir.core import Operation

# A cycle of more functions than this is never copied: each member would get a copy of all the others.
_MAX_UNROLLED = 12
# How many functions of cycles one call of the input may bring, directly or not.
_MAX_BROUGHT = 24


class _Trail:
    """The functions of cycles whose inlining brought a call to where it is."""

    def __init__(self, callees: frozenset[Operation], origin: _Trail | None) -> None:
        self.callees = callees
        self.origin: _Trail = origin or self
        self.brought = 0


class Cycles:
    """With `unrolls`, one turn of a cycle is inlined, as in MLIR. Otherwise no member is."""

    def __init__(self, graph: CallGraph, *, unrolls: bool) -> None:
        self._graph = graph
        self._unrolls = unrolls
        self._length = {
            function: len(component)
            for component in components(graph.functions, graph.references)
            if len(component) > 1 or component[0] in graph.references(component[0])
            for function in component
        }
        self._trails: dict[Operation, _Trail] = {}
        # Each caller with the callees that inlining has led back to.
        self._closed: set[tuple[Operation, Operation]] = set()
        # How many functions of cycles each function has taken in.
        self._taken: dict[Operation, int] = {}

    def __contains__(self, function: Operation) -> bool:
        return function in self._length

    def start_round(self) -> None:
        self._trails = {}

    def groups(self, component: list[Operation]) -> list[list[Operation]]:
        """A long cycle is folded up from its callers, one by one, so that each op is moved only once."""
        return (
            [[function] for function in reversed(component)]
            if len(component) > _MAX_UNROLLED
            else [component]
        )

    def forbids(self, call: Operation, caller: Operation, callee: Operation, *, move: bool) -> bool:
        if callee not in self._length:
            return False
        if not self._unrolls or callee is caller:
            return True
        if self._length[callee] > _MAX_UNROLLED:
            return not move
        callees, trail = self._graph.callees[callee], self._trails.get(call)
        if trail and callee in trail.callees:
            self._closed.add((caller, callee))
        if callee in callees or caller in callees or (caller, callee) in self._closed:
            return True
        return not move and (trail.origin.brought if trail else 0) + self._weight(callee) > _MAX_BROUGHT

    def record(
        self, call: Operation, caller: Operation, callee: Operation, came: Sequence[Operation]
    ) -> None:
        """`call` has been replaced, and `came` are the ops that name symbols among those in its place."""
        trail = self._trails.pop(call, None)
        if 0 < self._length.get(callee, 0) <= _MAX_UNROLLED:
            trail = (
                _Trail(trail.callees | {callee}, trail.origin) if trail else _Trail(frozenset([callee]), None)
            )
            trail.origin.brought += self._weight(callee)
            self._taken[caller] = self._taken.get(caller, 0) + self._weight(callee)
        if trail:
            self._trails |= dict.fromkeys(filter(is_call, came), trail)

    def _weight(self, callee: Operation) -> int:
        return 1 + self._taken.get(callee, 0)
