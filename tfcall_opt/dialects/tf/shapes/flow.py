"""Carrying facts along uses, into callees and back out, until nothing changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from heapq import heappop, heappush

from tfcall_opt.analysis.callgraph import components, functions_in, users_by_symbol
from tfcall_opt.dialects.tf.control_flow import BRANCHES, LOOPS, REGION_FORMS, functions_of
from tfcall_opt.dialects.tf.executor.ops import GRAPH, SINK, SOURCE, data_operands
from tfcall_opt.dialects.tf.executor.pruning import ENTRY_MARKS
from tfcall_opt.dialects.tf.ops import CAST, build_cast
from tfcall_opt.dialects.tf.shapes.certainty import ops_sure_to_run
from tfcall_opt.dialects.tf.shapes.datasets import APPLY_A_FUNCTION, dataset_arguments
from tfcall_opt.dialects.tf.shapes.facts import (
    Fact,
    Facts,
    StatedTypeError,
    confined,
    either,
    settled_or_stated,
    stated_fact,
    type_fact,
)
from tfcall_opt.dialects.tf.shapes.lattice import refined, with_shape
from tfcall_opt.dialects.tf.shapes.resizing import resized_variables
from tfcall_opt.dialects.tf.shapes.retyping import Retyping, is_named_in_text
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.dialects.tf.shapes.trial import Trial
from tfcall_opt.dialects.tf.shapes.written_items import narrowed_lists
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.symbols import SymbolTables, function_type, has_body, symbol_name, visibility
from tfcall_opt.ir.types import FunctionType, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import put_constant_last

Types = Sequence[Type]


def is_entry(function: Operation) -> bool:
    """Whether callers outside the module may pass it anything that its types allow."""
    is_marked = symbol_name(function) == "main" or any(name in function.attrs for name in ENTRY_MARKS)
    return is_marked or visibility(function) == "public"


class ShapeFlow:
    """A worklist of ops, callees first and then in order. An op comes back only when it has more to learn.

    `like_tf_opt` gives the IR that tf-opt gives where that is sound, although it leaves casts, and learns
    nothing from branches that differ.
    """

    def __init__(
        self, module: Operation, symbols: SymbolTables, max_rounds: int, *, like_tf_opt: bool
    ) -> None:
        self._symbols = symbols
        self._like_tf_opt = like_tf_opt
        self._users = users_by_symbol(module, symbols)
        self._retyping = Retyping(symbols, self._users)
        self._functions = [function for function in functions_in(module) if has_body(function)]
        callees: dict[Operation | None, list[Operation]] = {function: [] for function in self._functions}
        for callee in self._functions:
            for user in self._users.get(callee, ()):
                callees.setdefault(_owner(user), []).append(callee)
        # Only in a cycle can the types of arguments keep changing.
        self._rounds_left: dict[Operation, int] = {}
        self._ops: list[Operation] = []
        self._unvisited: dict[Operation, range] = {}
        for component in components(self._functions, callees.__getitem__):
            for function in component:
                start = len(self._ops)
                self._ops += function.walk_inner_first()[:-1]
                self._unvisited[function] = range(start, len(self._ops))
                if len(component) > 1 or function in callees[function]:
                    self._rounds_left[function] = max_rounds
        self._pending: list[int] = []
        # The place in `_ops` of each op that was visited, and is not pending again.
        self._idle: dict[Operation, int] = {}
        # What each call passed when it was last looked at, and for each callee how often that occurs.
        self._passed: dict[Operation, Types | None] = {}
        self._tally: dict[Operation, Counter[Types | None]] = {}
        # For each function of branches and loops, what those that were looked at give it.
        self._given: dict[Operation, dict[Operation, Sequence[Fact]]] = {}
        self._returned: dict[Operation, list[Fact]] = {}
        self._facts = Facts()
        self.changes = 0

    def run(self) -> None:
        entries = [*filter(is_entry, self._functions)]
        self._facts.resized = resized_variables(self._ops, entries, self._symbols)
        for function in sorted(self._functions, key=lambda f: (symbol_name(f) != "main", not is_entry(f))):
            self._enter(function)
            self._visit_pending()
        while narrowed := narrowed_lists(self._ops, self._facts, self._symbols):
            for value, type in narrowed.items():
                self._learn(value, self._facts[value]._replace(type=type))
            self._visit_pending()
            if any(value.type is not type for value, type in narrowed.items()):
                break

    def _visit_pending(self) -> None:
        while self._pending:
            place = heappop(self._pending)
            op = self._ops[place]
            if op.block is not None:
                self._idle[op] = place
                self._visit(op)

    def set_arguments(self, function: Operation, types: Types) -> None:
        for argument, type in zip(function.body.arguments, types, strict=True):
            self._set_type(argument, type)
        self._update_signature(function, function_type(function).results)

    def _update_signature(self, function: Operation, results: Types) -> None:
        signature = FunctionType(function.body.argument_types, tuple(results))
        if signature is not function_type(function):
            function.set("function_type", signature)

    def _enter(self, function: Operation) -> None:
        for place in self._unvisited.pop(function, ()):
            heappush(self._pending, place)

    def _revisit(self, op: Operation | None) -> None:
        if op in self._idle:
            heappush(self._pending, self._idle.pop(op))

    def _visit(self, op: Operation) -> None:
        info = op.info
        if info.is_terminator:
            parent = op.parent
            assert parent is not None
            if info is not RETURN:
                self._revisit(parent)
            elif self._retyping.open_return(parent) is op:
                self._return(op, parent)
        elif info.callee_attribute is not None:
            self._call(op)
        elif info is CAST:
            self._cast(op)
        elif visit := _CONTROL_FLOW.get(info.name):
            visit(self, op)
        else:
            if info.is_commutative and self._like_tf_opt:
                put_constant_last(op)
            self._apply_rule(op)

    def _inferred(self, op: Operation) -> list[Fact]:
        try:
            return inferred_facts(op, self._facts)
        except ContradictionError as error:
            # TensorFlow's runtime does not hold an op to its stated type, so tf-opt lets that stand.
            is_tolerated = self._like_tf_opt and isinstance(error, StatedTypeError)
            if not is_tolerated and op in self._sure_to_run:
                raise op.error(str(error)) from None
            return []

    @lazy
    def _sure_to_run(self) -> set[Operation]:
        return ops_sure_to_run(filter(is_entry, self._functions), self._symbols)

    def _apply_rule(self, op: Operation) -> None:
        for result, fact in zip(op.results, self._inferred(op), strict=False):
            self._learn(result, fact)

    def _refine(self, values: Iterable[Value], learned: Iterable[Fact]) -> None:
        for value, fact in zip(values, learned, strict=False):
            self._learn(value, settled_or_stated(value, fact))

    def _learn(self, value: Value, fact: Fact) -> None:
        """`fact` has taken the value's own type into account."""
        if fact.type is not value.type:
            if not self._retyping.can_set_type(value, fact.type):
                return
            self._retyping.set_type(value, fact.type)
            self.changes += 1
        elif self._facts.get(value) == fact:
            return
        self._facts[value] = fact
        for user, _ in value.uses:
            if user in self._idle:
                self._revisit(user)

    def _set_type(self, value: Value, type: Type) -> None:
        """Unlike `_refine`, this may also forget."""
        if type is not value.type and isinstance(value.type, TensorType):
            self._retyping.set_type(value, type)
            self.changes += 1
            self._facts.pop(value, None)
            self._learn(value, stated_fact(value))

    def _cast(self, cast: Operation) -> None:
        [source], result = cast.operands, cast.result
        for fact in self._inferred(cast):
            converts = element_of(source.type) is not element_of(fact.type)
            users = [user for user, index in result.uses if self._retyping.accepts(user, index, fact.type)]
            # tf-opt leaves a cast that only feeds the return to `_skip_casts`.
            if fact.type is result.type or any(
                converts or user.info is not RETURN or not self._like_tf_opt for user in users
            ):
                self._learn(result, fact)
            for user in users:
                self._revisit(user)
        if source.type is result.type and result.uses and not self._like_tf_opt:
            cast.replace_with([source])
            self.changes += 1

    def _call(self, call: Operation) -> None:
        callee = self._symbols.callee(call)
        if callee is None or not has_body(callee):
            return
        if call.name == "func.call":
            self._refine(call.results, self._results_of(callee))
        if call.info.dialect != "tf" or _passed_by(call) is None:
            return
        if callee not in self._tally:
            self._passed.update({user: _passed_by(user) for user in self._users[callee]})
            self._tally[callee] = Counter([self._passed[user] for user in self._users[callee]])
        tally, before, now = self._tally[callee], self._passed[call], call.operand_types
        tally[before] -= 1
        tally[now] += 1
        self._passed[call] = now
        if len(call.results) == len(function_type(callee).results):
            self._refine(call.results, self._results_of(callee))
        if len(self._users[callee]) == 1:
            self._pass_in(callee, [self._facts[operand] for operand in call.operands])
        elif tally[now] == len(self._users[callee]):
            self._pass_in(callee, [*map(type_fact, now)])
        self._enter(callee)

    def _results_of(self, function: Operation) -> list[Fact]:
        return self._returned.get(function) or [*map(type_fact, function_type(function).results)]

    def _branch(self, op: Operation) -> None:
        branches = functions_of(op, self._symbols)
        results = zip(*map(self._results_of, branches), strict=False)
        self._refine(op.results, map(self._any_of, results))
        self._pass_to_each(op, [self._facts[operand] for operand in op.operands[1:]])

    def _branch_region(self, op: Operation) -> None:
        given = zip(*[region.blocks[0].terminator.operand_types for region in op.regions], strict=True)
        for result, fact, types in zip(op.results, self._inferred(op), given, strict=False):
            if not self._like_tf_opt or len({*types}) == 1:
                self._learn(result, fact)

    def _any_of(self, facts: Sequence[Fact]) -> Fact:
        fact = reduce(either, facts)
        differ = self._like_tf_opt and any(other.type is not fact.type for other in facts)
        return Fact(with_shape(fact.type, None), None) if differ else fact

    def _loop(self, loop: Operation) -> None:
        carried = Trial(self._symbols, self._facts.resized).carried(loop, self._facts)
        self._refine(loop.results, carried)
        for region in loop.regions:
            self._refine(region.blocks[0].arguments, carried)
        if not loop.regions:
            self._pass_to_each(loop, carried, may_forget=False)

    def _dataset(self, op: Operation) -> None:
        self._apply_rule(op)
        reference = next(iter(op.attrs.symbols), None)
        function = reference and self._symbols.resolve(op, reference)
        if function and has_body(function) and len(self._users[function]) == 1:
            if (facts := dataset_arguments(op, function_type(function).inputs, self._facts)) is not None:
                self._pass_in(function, facts, may_forget=False)
            self._enter(function)

    def _graph(self, graph: Operation) -> None:
        self._apply_rule(graph)
        merges = [user for node in graph.body if node.info is SOURCE for user in node.result.users()]
        if merges:
            facts = Facts(self._facts.resized, self._facts)
            Trial(self._symbols, facts.resized).run_graph(graph, facts)
            for merge in merges:
                if merge.name == "tf_executor.Merge" and facts[merge.result].type is not merge.result.type:
                    self._refine([merge.result], [type_fact(facts[merge.result].type)])

    def _merge(self, merge: Operation) -> None:
        if not self._like_tf_opt or len({value.type for value in data_operands(merge)}) == 1:
            self._apply_rule(merge)
        if any(value.op and value.op.info is SOURCE for value in merge.operands):
            self._revisit(merge.parent)

    def _sink(self, sink: Operation) -> None:
        token, fed = sink.operands[:2]
        assert token.op is not None
        self._set_type(token.op.result, fed.type)

    def _pass_to_each(self, op: Operation, facts: Sequence[Fact], may_forget: bool = True) -> None:
        for function in filter(has_body, functions_of(op, self._symbols)):
            given = self._given.setdefault(function, {})
            given[op] = facts
            if len(given) == len(self._users[function]) and (len(given) == 1 or not self._like_tf_opt):
                shared = [reduce(either, each) for each in zip(*given.values(), strict=False)]
                self._pass_in(function, shared, may_forget)
            self._enter(function)

    def _pass_in(self, function: Operation, facts: Sequence[Fact], may_forget: bool = True) -> None:
        """`facts` hold for every use of the function in the module."""
        inputs, types = function_type(function).inputs, [fact.type for fact in facts]
        if len(inputs) != len(types) or not all(map(cast_compatible, inputs, types)):
            return
        if (
            is_entry(function)
            or is_named_in_text(function, self._symbols)
            or self._rounds_left.get(function) == 0
        ):
            return
        if function in self._rounds_left:
            self._rounds_left[function] -= inputs != tuple(types)
            facts = [*map(type_fact, types)]
        if self._like_tf_opt and may_forget:
            self.set_arguments(function, types)
        self._refine(function.body.arguments, map(confined, facts))
        self._update_signature(function, function_type(function).results)

    def _return(self, end: Operation, function: Operation) -> None:
        if self._like_tf_opt:
            self._skip_casts(end)
        types, before = end.operand_types, self._results_of(function)
        is_recursive = function in self._rounds_left
        returned = [
            type_fact(value.type) if is_recursive else confined(self._facts[value]) for value in end.operands
        ]
        if returned != before:
            self._returned[function] = returned
            self._update_signature(function, types)
            for user in self._users.get(function, ()):
                if user.name == "func.call":
                    for result, type in zip(user.results, types, strict=True):
                        self._set_type(result, type)
                self._revisit(user)

    def _skip_casts(self, end: Operation) -> None:
        for index, value in enumerate(end.operands):
            cast = value.op
            if cast and cast.info is CAST and cast_compatible(cast.operands[0].type, value.type):
                source = cast.operands[0]
                best = refined(source.type, value.type)
                if best is not value.type and self._retyping.accepts(end, index, best):
                    if best is not source.type:
                        source = build_cast(Builder.before(end).at(cast.location), source, best)
                    end.set_operand(index, source)
                    if not value.uses:
                        cast.erase()


_CONTROL_FLOW = {
    **dict.fromkeys(BRANCHES - REGION_FORMS, ShapeFlow._branch),
    **dict.fromkeys(BRANCHES & REGION_FORMS, ShapeFlow._branch_region),
    **dict.fromkeys(LOOPS, ShapeFlow._loop),
    **dict.fromkeys(APPLY_A_FUNCTION, ShapeFlow._dataset),
    "tf_executor.Merge": ShapeFlow._merge,
    GRAPH.name: ShapeFlow._graph,
    SINK.name: ShapeFlow._sink,
}


def _owner(op: Operation) -> Operation | None:
    return next((ancestor for ancestor in op.ancestors() if ancestor.info.is_function), None)


def _passed_by(user: Operation) -> Types | None:
    """None for a use that does not let its arguments flow in."""
    is_open = (
        "CallOpInterface" in user.info.traits and user.attrs.get("_disable_call_shape_inference") is not TRUE
    )
    return user.operand_types if is_open else None
