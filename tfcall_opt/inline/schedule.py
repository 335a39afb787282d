"""The inliner's schedule: callees first, simplifying each component of the call graph between rounds.

What may be inlined is decided in `legality`, `cycles` and `growth`, and the work is done in `splice`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from tfcall_opt.analysis.callgraph import CallGraph, is_call
from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.inline.cycles import Cycles
from tfcall_opt.inline.decisions import Decision, DecisionLog
from tfcall_opt.inline.growth import CALL_AND_RETURN, GrowthLimit
from tfcall_opt.inline.legality import Bodies, Policy, refuse_body, refuse_call
from tfcall_opt.inline.rules import Placement, Reason, kept_attributes, rules_of
from tfcall_opt.inline.splice import splice_call
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body

# Going callees first, each op of a chain of single-use functions is moved once for each level above it.
# So a body that has been moved this often waits until its caller has reached its final place.
_MAX_MOVES = 12
MAX_ITERATIONS, MAX_OPS = 4, 5_000_000


class Branches(Protocol):
    """Turns a branch into a call as soon as inlining decides it, so that a chain of them takes one round."""

    def decided(self, changed: Sequence[Operation]) -> Iterator[Operation]: ...

    def call(self, branch: Operation) -> Operation: ...


class InlineOptions(NamedTuple):
    simplify: Callable[[Operation], object] | None
    policy: Policy = lambda call, callee: None
    max_iterations: int = MAX_ITERATIONS
    threshold: int | None = None  # the callee's size as a percentage of the caller's
    max_ops: int = MAX_OPS
    lift_graphs: bool = True
    # Whether to unroll one turn of a cycle, and to go by what ops declare when copying, as tf-opt does.
    follows_mlir: bool = False
    branches: Branches | None = None
    # Whether `simplify` applies the canonical rewrites, and so folds constants.
    canonicalizes: bool = True
    # The attributes for which `policy` keeps a call, and which rewrites must hand on.
    kept_attributes: Sequence[str] = ()


class Inliner:
    def __init__(
        self, root: Operation, context: Context, options: InlineOptions, log: DecisionLog | None
    ) -> None:
        self._context = context
        self._options = options
        self._log = log
        # Forgetting the analyses between two rounds forgets these too.
        context.analysis(kept_attributes).update(options.kept_attributes)
        self._graph = graph = CallGraph(root, context.symbols)
        self._cycles = Cycles(graph, unrolls=options.follows_mlir)
        self._bodies = Bodies(context, lift_graphs=options.lift_graphs, looks_inside=not options.follows_mlir)
        will_copy = self._will_copy if options.threshold is None else None
        self._growth = GrowthLimit(options.max_ops, graph, self._bodies, will_copy)
        names_functions = any(not is_call(op) for ops in graph.users.values() for op in ops)
        self._branches = options.branches if names_functions else None
        self._has_multi_block = any(len(function.regions[0].blocks) > 1 for function in graph.functions)
        self._dead: dict[Operation, None] = {}
        self._moves: dict[Operation, int] = {}
        self._waiting: dict[Operation, None] = {}
        # For each call that waits, what its callee's ops would have got from the calls inlined around it.
        self._owed: dict[Operation, Placement | None] = {}
        self.inlined = 0
        self.refused: dict[Operation, Reason] = {}
        # Whether some component still had calls inlined in its last allowed round.
        self.was_cut_short = False

    def run(self) -> None:
        for component in self._graph.callees_first:
            for group in self._cycles.groups([*filter(has_body, component)]):
                self._settle(group, may_wait=True)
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
                    self._bodies.forget(function)
            with ExitStack() as guards:
                for function in component:
                    if any(op.parent is not function for op in graph.users[function] if is_call(op)):
                        guards.enter_context(Guarded(function, self._context))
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
        self._cycles.start_round()
        for function in component:
            if graph.is_disposable(function, uses=0):
                self._dead[function] = None
            else:
                sites += [(op, function) for op in graph.users[function] if is_call(op)]
        if self._has_multi_block:
            # Each such callee splits the block, so going backwards moves each op only once.
            splits = {call: caller for call, caller in sites if self._splits_block(call)}
            sites = [*[site for site in sites if site[0] not in splits], *reversed(splits.items())]
        for call, caller in sites:
            if caller in self._dead:
                continue
            callee = self._context.symbols.callee(call)
            reason = refuse_call(call, callee, self._context)
            if callee is not None and reason is None:
                move = graph.is_disposable(callee, uses=1)
                if may_wait and move and self._should_wait(caller, callee):
                    self._waiting[caller] = None
                    self._owed.setdefault(call, None)
                    continue
                reason = self._refuse(call, caller, callee, move)
                if reason is None:
                    sites += [(op, caller) for op in self._inline(call, caller, callee, move)]
                    changed.add(caller)
            if reason:
                self.refused[call] = reason
        return changed

    def _splits_block(self, call: Operation) -> bool:
        callee = self._context.symbols.callee(call)
        return callee is not None and has_body(callee) and len(callee.regions[0].blocks) > 1

    def _should_wait(self, caller: Operation, callee: Operation) -> bool:
        """Only where inlining from the top gives the same ops as from the bottom."""
        if self._moves.get(callee, 0) < _MAX_MOVES or not self._graph.is_disposable(caller, uses=1):
            return False
        is_one_block = len(callee.regions[0].blocks) == 1
        return is_one_block and self._options.threshold is None and caller not in self._cycles

    def _refuse(self, call: Operation, caller: Operation, callee: Operation, move: bool) -> Reason | None:
        if self._cycles.forbids(call, caller, callee, move=move):
            return Reason("recursive", "the callee leads back to itself", callee)
        reason = self._options.policy(call, callee) or refuse_body(
            call, caller, callee, self._bodies[callee], move=move
        )
        limit = self._options.threshold
        if reason is None and limit is not None:
            percentage = 100 * self._bodies.size(callee) // self._bodies.size(caller)
            if percentage > limit or limit == 0:
                message = f"the callee is {percentage}% of the caller's size, and the threshold is {limit}%"
                return Reason("threshold", message, callee, flag=f"inlining-threshold={max(percentage, 1)}")
        return reason

    def _will_copy(self, call: Operation, callee: Operation) -> bool:
        if self._options.simplify and not call.is_used() and is_removable(call, self._context):
            return False
        if callee in self._cycles or refuse_call(call, callee, self._context):
            return False
        body = self._bodies[callee]
        return not (self._options.policy(call, callee) or body.unmovable or body.uncopyable_for(call))

    def _inline(self, call: Operation, caller: Operation, callee: Operation, move: bool) -> list[Operation]:
        """Returns the calls that came with the body, and those made of the branches that it decided."""
        graph, rules = self._graph, rules_of(call, self._context)
        self._growth.admit(caller, callee, move, self._dead)
        if self._log:
            self._log.inlined.append(Decision.about(call, None, rules.ignored_markers(call, callee)))
        self.inlined += 1
        self.refused.pop(call, None)
        graph.count_uses(caller, call, -1)
        placement = _within(rules.placement(call), self._owed.pop(call, None))
        ops, fed = splice_call(call, callee, self._context, placement, move=move)
        self._bodies.grow(caller, len(ops) - CALL_AND_RETURN)
        if move:
            graph.forget(callee)
            self._dead[callee] = None
            self._bodies.forget(callee)
            self._moves[caller] = max(self._moves.get(caller, 0), self._moves.get(callee, 0) + 1)
        users = [op for op in ops if op.attrs.symbols]
        for user in users:
            graph.count_uses(caller, user, 1)
            if user in self._owed:
                self._owed[user] = _within(self._owed[user], placement)
        if branches := self._branches:
            for branch in branches.decided([*ops, *fed]):
                graph.count_uses(caller, branch, -1)
                users.append(branches.call(branch))
                graph.count_uses(caller, users[-1], 1)
        calls = [*filter(is_call, users)]
        self._cycles.record(call, caller, callee, calls)
        return calls


def _within(inner: Placement | None, outer: Placement | None) -> Placement | None:
    return inner.within(outer) if inner and outer else inner or outer
