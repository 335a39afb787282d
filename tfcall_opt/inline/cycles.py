"""How far a cycle of calls is followed. Going round one gains nothing, so no call may multiply it."""

from __future__ import annotations

from collections import Counter

from tfcall_opt.analysis.callgraph import CallGraph, components
from tfcall_opt.ir.core import Operation

# A cycle of more functions than this is never copied: each member would get a copy of all the others.
_MAX_UNROLLED = 12
# How many bodies from cycles may be copied into one of their members, or in place of one call from outside.
_MAX_TAKEN = 12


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
        # For each call, the functions of cycles whose inlining brought it in this round.
        self._trails: dict[Operation, frozenset[Operation]] = {}
        # Each caller with the callees that inlining has led back to.
        self._closed: set[tuple[Operation, Operation]] = set()
        # For each call that inlining brought, the call of the input that it goes back to.
        self._origins: dict[Operation, Operation] = {}
        # How many bodies from cycles each function, and each call of the input, has taken in.
        self._taken: Counter[Operation] = Counter()

    def __contains__(self, function: Operation) -> bool:
        return function in self._length

    def groups(self, component: list[Operation]) -> list[list[Operation]]:
        """A long cycle is folded up from its callers, one by one, so that each op is moved only once."""
        if len(component) > _MAX_UNROLLED:
            return [[function] for function in reversed(component)]
        return [component]

    def start_round(self) -> None:
        self._trails = {}

    def forbids(self, call: Operation, caller: Operation, callee: Operation, *, move: bool) -> bool:
        if callee not in self:
            return False
        if not self._unrolls or callee is caller:
            return True
        if self._length[callee] > _MAX_UNROLLED:
            return not move
        if callee in self._trails.get(call, ()):
            self._closed.add((caller, callee))
        callees = self._graph.callees[callee]
        if callee in callees or caller in callees or (caller, callee) in self._closed:
            return True
        taker = caller if caller in self else self._origins.get(call, call)
        return not move and self._taken[taker] + self._bodies_in(callee) > _MAX_TAKEN

    def record(self, call: Operation, caller: Operation, callee: Operation, came: list[Operation]) -> None:
        """`call` has been replaced, and `came` are the calls in its place."""
        trail, origin = self._trails.pop(call, frozenset()), self._origins.pop(call, call)
        if 0 < self._length.get(callee, 0) <= _MAX_UNROLLED:
            trail |= {callee}
            self._taken[caller if caller in self else origin] += self._bodies_in(callee)
        if trail or origin is not call:
            self._trails |= dict.fromkeys(came, trail)
            self._origins |= dict.fromkeys(came, origin)

    def _bodies_in(self, callee: Operation) -> int:
        return 1 + self._taken[callee]
