"""The inliner's schedule: callees first, simplifying each component of the call graph between rounds.

What may be inlined is decided in `legality`, and the work is done in `splice`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import CallGraph, components, cyclic_nodes, is_call, named_symbols
from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.inline.decisions import Decision, DecisionLog
from tfcall_opt.inline.legality import Body, Policy, refuse_body, refuse_call
from tfcall_opt.inline.rules import Reason, rules_of
from tfcall_opt.inline.splice import splice_call
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import function_type, has_body, symbol_name

# Going callees first, each op of a chain of single-use functions is moved once for each level above it.
# So a body that has been moved this often waits until its caller has reached its final place.
_MAX_MOVES = 12
# Growth is forecast once this many ops have been copied, and again whenever that number doubles.
_FIRST_FORECAST = 20_000


class InlineOptions(NamedTuple):
    simplify: Callable[[Operation], None] | None
    policy: Policy
    max_iterations: int
    threshold: int | None  # the callee's size as a percentage of the caller's
    max_ops: int
    lift_graphs: bool
    # MLIR inlines one turn of a cycle of calls, so each run on its own output makes the program grow.
    unrolls_cycles: bool


class _History(NamedTuple):
    """The callees whose inlining brought a call to where it is, innermost first."""

    callee: Operation
    outer: _History | None


class _Site(NamedTuple):
    call: Operation
    caller: Operation
    history: _History | None


class Inliner:
    def __init__(
        self, root: Operation, context: Context, options: InlineOptions, log: DecisionLog | None
    ) -> None:
        self._context = context
        self._options = options
        self._log = log
        self._graph = graph = CallGraph(root, context.symbols)
        self._cyclic = cyclic_nodes(graph.functions, graph.references)
        self._components = [*components(graph.functions, lambda function: graph.callees.get(function, ()))]
        self._has_branches = any(len(function.regions[0].blocks) > 1 for function in graph.functions)
        self._bodies: dict[Operation, Body] = {}
        self._sizes: dict[Operation, int] = {}
        self._dead: dict[Operation, None] = {}
        self._moves: dict[Operation, int] = {}
        self._user_of = {
            symbol: op
            for ops in graph.users.values()
            for op in ops
            for symbol in named_symbols(op, context.symbols)
        }
        self._waiting: dict[Operation, None] = {}
        self._copied, self._next_forecast = 0, _FIRST_FORECAST
        self.inlined = 0
        self.refused: dict[Operation, Reason] = {}
        # Whether some component still had calls inlined in its last allowed round.
        self.was_cut_short = False

    def run(self) -> None:
        for component in self._components:
            self._settle([function for function in component if has_body(function)], may_wait=True)
        for function in reversed([*self._waiting]):
            self._settle([function], may_wait=False)
        for function in self._dead:
            assert function.parent is not None
            self._context.symbols.table(function.parent).erase(function)
        if self._log:
            self._log.refusals.update(self.refused)

    def _settle(self, component: list[Operation], may_wait: bool) -> None:
        graph, simplify = self._graph, self._options.simplify
        changed = set(component)
        for round in range(max(self._options.max_iterations, 1)):
            component = [function for function in component if function not in self._dead]
            for function in component:
                if function in changed:
                    if simplify:
                        simplify(function)
                    if simplify or round > 0 or not may_wait:
                        graph.recount(function)
                    self._bodies.pop(function, None)
                    self._sizes.pop(function, None)
            changed = self._inline_round(component, may_wait)
            if not changed:
                return
        for function in changed - self._dead.keys():
            graph.recount(function)
        self.was_cut_short = True

    def _inline_round(self, component: list[Operation], may_wait: bool) -> set[Operation]:
        """Inline the calls of these functions, and those that come with the callees. Returns who changed."""
        graph, changed = self._graph, set()
        sites = []
        for function in component:
            if graph.is_disposable(function, uses=0):
                self._dead[function] = None
            else:
                sites += [_Site(op, function, None) for op in graph.users[function] if is_call(op)]
        if self._has_branches:
            # Each such callee splits the block, so going backwards moves each op only once.
            splits = {site.call: site for site in sites if self._splits_block(site.call)}
            sites = [*[site for site in sites if site.call not in splits], *reversed(splits.values())]
        for site in sites:
            call, caller, history = site
            if caller in self._dead:
                continue
            callee = self._context.symbols.callee(call)
            reason = refuse_call(call, callee, self._context)
            if callee is not None and reason is None:
                move = graph.is_disposable(callee, uses=1)
                if may_wait and move and self._should_wait(call, caller, callee):
                    self._waiting[caller] = None
                    continue
                reason = self._refuse(site, callee, move)
                if reason is None:
                    history = _History(callee, history)
                    sites += [_Site(op, caller, history) for op in self._inline(call, caller, callee, move)]
                    changed.add(caller)
            if reason:
                self.refused[call] = reason
        return changed

    def _splits_block(self, call: Operation) -> bool:
        callee = self._context.symbols.callee(call)
        return callee is not None and has_body(callee) and len(callee.regions[0].blocks) > 1

    def _should_wait(self, call: Operation, caller: Operation, callee: Operation) -> bool:
        """Only where inlining from the top gives the same ops, casts and devices as from the bottom."""
        if self._moves.get(callee, 0) < _MAX_MOVES or not self._graph.is_disposable(caller, uses=1):
            return False
        outer, signature = self._user_of.get(caller), function_type(callee)
        return (
            outer is not None
            and outer.info.dialect == call.info.dialect
            and (call.operand_types, call.result_types) == (signature.inputs, signature.results)
            and len(callee.regions[0].blocks) == 1
            and self._options.threshold is None
            and caller not in self._cyclic
        )

    def _refuse(self, site: _Site, callee: Operation, move: bool) -> Reason | None:
        call, caller, _ = site
        if callee in self._cyclic and self._recurses(site, callee):
            return Reason("recursive", "the callee leads back to itself", callee)
        reason = self._options.policy(call, callee) or refuse_body(
            call, caller, callee, self._body(callee), move=move
        )
        limit = self._options.threshold
        if reason is None and limit is not None:
            percentage = 100 * self._size(callee) // self._size(caller)
            if percentage > limit or limit == 0:
                message = f"the callee is {percentage}% of the caller's size, and the threshold is {limit}%"
                return Reason("threshold", message, callee, flag=f"inlining-threshold={max(percentage, 1)}")
        return reason

    def _recurses(self, site: _Site, callee: Operation) -> bool:
        callees, history = self._graph.callees[callee], site.history
        if (
            not self._options.unrolls_cycles
            or callee is site.caller
            or callee in callees
            or site.caller in callees
        ):
            return True
        while history and history.callee is not callee:
            history = history.outer
        return history is not None

    def _body(self, function: Operation) -> Body:
        if function not in self._bodies:
            self._bodies[function] = Body(function, self._context, self._options.lift_graphs)
        return self._bodies[function]

    def _size(self, function: Operation) -> int:
        if function not in self._sizes:
            self._sizes[function] = len(self._body(function).ops)
        return self._sizes[function]

    def _inline(self, call: Operation, caller: Operation, callee: Operation, move: bool) -> list[Operation]:
        """Returns the calls that came with the body."""
        graph = self._graph
        self._limit_growth(caller, callee, move)
        if self._log:
            self._log.inlined.append(
                Decision.about(call, None, rules_of(call, self._context).ignored_markers(call, callee))
            )
        self.inlined += 1
        self.refused.pop(call, None)
        graph.count_uses(caller, call, -1)
        ops = splice_call(call, callee, self._context, move=move)
        self._bodies.pop(caller, None)
        self._sizes[caller] += len(ops) - 2
        if move:
            graph.forget(callee)
            self._dead[callee] = None
            del self._bodies[callee]
            self._moves[caller] = max(self._moves.get(caller, 0), self._moves.get(callee, 0) + 1)
        users = [op for op in ops if op.attrs.symbols]
        for user in users:
            graph.count_uses(caller, user, 1)
        return [op for op in users if is_call(op)]

    def _limit_growth(self, caller: Operation, callee: Operation, move: bool) -> None:
        self._copied += 0 if move else self._size(callee)
        self._check_size(caller, self._size(caller) + self._size(callee) - 2)
        if self._copied >= self._next_forecast:
            self._next_forecast = 2 * self._copied
            self._forecast()

    def _forecast(self) -> None:
        """Refuse a blow-up before spending the memory: add up what the calls still to come will bring."""
        if self._options.threshold is not None:
            return
        expected: dict[Operation, int] = {}
        for function in [function for component in self._components for function in component]:
            if (
                has_body(function)
                and function not in self._dead
                and not self._graph.is_disposable(function, uses=0)
            ):
                body = self._body(function)
                if body.unmovable is None and body.uncopyable is None and function not in self._cyclic:
                    expected[function] = self._expected_size(function, expected)
                    self._check_size(function, expected[function])
                else:
                    self._check_size(function, self._expected_size(function, expected))

    def _expected_size(self, function: Operation, expected: dict[Operation, int]) -> int:
        size = len(self._body(function).ops)
        for call in filter(is_call, self._body(function).ops):
            callee = self._context.symbols.callee(call)
            is_erased = self._options.simplify and not call.is_used() and is_removable(call, self._context)
            if callee in expected and not (
                is_erased or refuse_call(call, callee, self._context) or self._options.policy(call, callee)
            ):
                size += expected[callee] - 2
        return size

    def _check_size(self, function: Operation, size: int) -> None:
        if size > self._options.max_ops:
            raise OptError(
                f"inlining would grow @{symbol_name(function)} to {size} operations, more than"
                f" max-ops={self._options.max_ops}; raise max-ops,"
                " or keep calls with inlining-threshold or except",
                function.location,
            )
