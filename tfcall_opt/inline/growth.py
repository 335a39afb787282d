"""Working out how large copying would make a function, to refuse a blow-up before spending the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from tfcall_opt.analysis.callgraph import CallGraph, is_call
from tfcall_opt.inline.legality import Bodies
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body, symbol_name

# What inlining takes away: the call, and the callee's return.
CALL_AND_RETURN = 2
# Growth is forecast once this many ops have been copied, and again whenever that number doubles.
_FIRST_FORECAST = 20_000


def expanded_sizes(
    callees_first: Iterable[Operation],
    own_size: Callable[[Operation], int],
    copied_for: Callable[[Operation], Iterable[Operation]],
    saving: int = 0,
) -> Iterator[tuple[Operation, int]]:
    """Each function with its size once it has its own copies, each `saving` ops smaller, of what it uses."""
    sizes: dict[Operation, int] = {}
    for function in callees_first:
        copies = [sizes[callee] - saving for callee in copied_for(function) if callee in sizes]
        sizes[function] = own_size(function) + sum(copies)
        yield function, sizes[function]


class GrowthLimit:
    """`will_copy` says whether a call is expected to be replaced by a copy; None if that cannot be told."""

    def __init__(
        self,
        max_ops: int,
        graph: CallGraph,
        bodies: Bodies,
        will_copy: Callable[[Operation, Operation], bool] | None,
    ) -> None:
        self._max_ops = max_ops
        self._graph = graph
        self._bodies = bodies
        self._will_copy = will_copy
        self._copied, self._next_forecast = 0, _FIRST_FORECAST

    def admit(self, caller: Operation, callee: Operation, move: bool, dead: Mapping[Operation, None]) -> None:
        """Raise an error if inlining this callee, or the calls still to come, would pass the limit."""
        size = self._bodies.size
        self._check(caller, size(caller) + size(callee) - CALL_AND_RETURN)
        self._copied += 0 if move else size(callee)
        if self._copied >= self._next_forecast and self._will_copy:
            self._next_forecast = 2 * self._copied
            live = [
                function
                for component in self._graph.callees_first
                for function in component
                if has_body(function)
                and function not in dead
                and not self._graph.is_disposable(function, uses=0)
            ]
            for function, expected in expanded_sizes(live, size, self._copied_for, CALL_AND_RETURN):
                self._check(function, expected)

    def _copied_for(self, function: Operation) -> Iterator[Operation]:
        for call in filter(is_call, self._bodies[function].ops):
            callee = self._graph.symbols.callee(call)
            if callee is not None and self._will_copy and self._will_copy(call, callee):
                yield callee

    def _check(self, function: Operation, size: int) -> None:
        if size > self._max_ops:
            raise OptError(
                f"inlining would grow @{symbol_name(function)} to {size} operations, more than"
                f" max-ops={self._max_ops}; raise max-ops, or keep calls with inlining-threshold or except",
                function.location,
            )
