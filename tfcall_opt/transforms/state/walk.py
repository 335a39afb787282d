"""The walk that replaces one kind of state in a function, and in all that the function runs."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.control_flow import (
    FUNCTIONAL_FORMS,
    REGION_FORMS,
    function_names,
    functions_of,
    passed_values,
)
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.executor.pruning import ENTRY_MARKS
from tfcall_opt.dialects.tf.ops import (
    LOCAL_CALLS,
    PARTITIONED_CALL,
    STATEFUL_CALL,
    accepts_any_shape,
    hand_over_uses,
)
from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.dialects.upstream.func.editing import redirect
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation, Region, Value
from tfcall_opt.ir.symbols import PRIVATE, function_type, has_body, reference_to, symbol_name, visibility
from tfcall_opt.ir.types import Type, element_of

# What stands for one piece of state, and what a caller must know of the bodies that were changed for it.
Held = TypeVar("Held")
Outcome = TypeVar("Outcome")


class _Copy(NamedTuple):
    original: Operation
    function: Operation
    is_called: bool  # rather than a branch, or a part of a loop


def entry_functions(module: Operation, having: Container[str]) -> list[Operation]:
    """@main, and if the module has any op of these names, the other functions that clients run."""
    is_wanted = any(op.name in having for op in module.walk())
    return [
        op
        for op in module.body
        if has_body(op)
        and (symbol_name(op) == "main" or (is_wanted and any(mark in op.attrs for mark in ENTRY_MARKS)))
    ]


class Walk(Generic[Held, Outcome]):
    """Visits ops in order. A subclass has rules for its ops, and says how its state enters and leaves a body.

    Functions that take or give state are changed in copies, since it is only known at the end who still
    needs the originals.
    """

    noun: ClassVar[str]
    suffix: ClassVar[str]
    # What tf-opt's pass does on the way, and so we too.
    dropped_identities: Container[str] = ("tf.Identity", "tf.IdentityN")
    hides_public_callees: ClassVar[bool] = False
    keeps_callees: ClassVar[bool] = False

    def __init__(self, module: Operation, context: Context) -> None:
        self.context = context
        self.rules: Mapping[str, Callable[[Operation], None]] = {}
        # By the value that was the state. Its users hold on to that value until their turn comes.
        self.held: dict[Value, Held] = {}
        self._table = context.symbols.table(module)
        self._copies: list[_Copy] = []
        self._variants: dict[Hashable, tuple[dict[Operation, Operation], Outcome]] = {}
        self._entered: set[Operation] = set()
        self._changed_in_place: set[Operation] = set()

    def may_hold(self, type: Type) -> bool:
        """Whether a callee may give, as a result of this type, state that it was not given."""
        return False

    def variant(self, passed: Sequence[Held | None]) -> Hashable:
        """All of the passed state that `change_bodies` depends on."""
        raise NotImplementedError

    def change_bodies(
        self, op: Operation, bodies: Sequence[Region], passed: Sequence[Held | None]
    ) -> Outcome:
        raise NotImplementedError

    def change_op(self, op: Operation, passed: Sequence[Held | None], outcome: Outcome) -> None:
        raise NotImplementedError

    def change_regions(self, op: Operation) -> None:
        """Of a branch or loop in region form."""
        passed = self.held_by(passed_values(op))
        self.change_op(op, passed, self.change_bodies(op, op.regions, passed))

    def run(self, entries: Iterable[Operation]) -> None:
        for entry in entries:
            try:
                self._change_in_place(entry)
            except RecursionError:
                raise entry.error("has calls that nest too deep to follow; try --inline first") from None
        self._replace_originals()

    def held_by(self, values: Iterable[Value]) -> list[Held | None]:
        return [self.held.get(value) for value in values]

    def first_operand(self, op: Operation) -> Held:
        if op.operands[0] not in self.held:
            raise op.error(f"uses a {self.noun} that is not made here, so its capacity is not known")
        return self.held[op.operands[0]]

    def replace(self, op: Operation, replacements: Sequence[Value | Held]) -> None:
        for result, new in zip(op.results, replacements, strict=True):
            if isinstance(new, Value):
                hand_over_uses(result, new, op)
            else:
                self.held[result] = new
        op.discard()

    def walk(self, body: Region) -> None:
        """All but its exits, which are left to the caller."""
        for op in [op for block in body.blocks for op in block]:
            if op.successors or not op.info.is_terminator:
                self.visit(op)

    def visit(self, op: Operation) -> None:
        name = op.name
        if rule := self.rules.get(name):
            rule(op)
        elif name in ALIASES and self._only_hands_on(op):
            self.replace(op, [self.held.get(value, value) for value in op.operands])
        elif name in REGION_FORMS:
            self.change_regions(op)
        elif name in FUNCTIONAL_FORMS or op.info in LOCAL_CALLS:
            self._follow(op)
        else:
            self.visit_other(op)

    def visit_other(self, op: Operation) -> None:
        is_graph = op.info is GRAPH
        for user in op.walk() if is_graph else (op,):
            if any(value in self.held for value in user.operands):
                advice = "; try --flatten first" if is_graph else ", and cannot use a tensor in its place"
                raise user.error(f"uses a {self.noun}{advice}")
        if is_graph and (ops := op.find(*self.rules)):
            self.context.warn(
                f"this {self.noun} stays, since it is in a graph; try --flatten first", ops[0].location
            )
        for inner in [] if is_graph else _ops_in(op):
            self.visit(inner)

    def _only_hands_on(self, op: Operation) -> bool:
        if len(op.operands) != len(op.results):
            return False
        return any(value in self.held for value in op.operands) or (
            op.name in self.dropped_identities and all(map(_can_stand_for, op.operands, op.results))
        )

    def _follow(self, op: Operation) -> None:
        passed, functions = self.held_by(passed_values(op)), functions_of(op, self.context.symbols)
        is_open = functions and all(has_body(f) and f not in self._entered for f in functions)
        if any(passed) and not is_open:
            names = " and ".join(map(str, function_names(op)))
            raise op.error(f"passes a {self.noun} to {names}, which is recursive or has no body")
        if not any(passed) and not (is_open and any(map(self.may_hold, op.result_types))):
            for function in filter(has_body, functions):
                self._change_in_place(function, is_called=op.info in (PARTITIONED_CALL, STATEFUL_CALL))
            return
        key = (*functions, op.name in FUNCTIONAL_FORMS and op.name, self.variant(passed))
        if key not in self._variants:
            self._variants[key] = self._changed_copies(op, functions, passed)
        copies, outcome = self._variants[key]
        for original, copy in copies.items():
            redirect(op, original, copy)
        self.change_op(op, passed, outcome)

    def _change_in_place(self, function: Operation, is_called: bool = False) -> None:
        if function in self._changed_in_place or function in self._entered:
            return
        self._changed_in_place.add(function)
        self._entered.add(function)
        for op in _ops_in(function):
            if op.name == "func.return" and any(value in self.held for value in op.operands):
                self.leave(function, op)
            else:
                self.visit(op)
        self._entered.remove(function)
        if is_called and self._is_hidden(function):
            function.set("sym_visibility", PRIVATE)
            self._table.owner.body.append(function)

    def leave(self, function: Operation, end: Operation) -> None:
        """State reaches the return of a function whose callers know nothing of it."""
        raise function.error(
            f"returns a {self.noun}, but the signature of {reference_to(function)} must stay"
        )

    def _is_hidden(self, callee: Operation) -> bool:
        """tf-opt leaves a public callee at the end, and private."""
        is_entry = any(mark in callee.attrs for mark in ENTRY_MARKS)
        return self.hides_public_callees and visibility(callee) == "public" and not is_entry

    def _changed_copies(
        self, op: Operation, functions: Sequence[Operation], passed: Sequence[Held | None]
    ) -> tuple[dict[Operation, Operation], Outcome]:
        for function in functions:
            if len(function.body.arguments) != len(passed):
                raise op.error(
                    f"passes {len(passed)} arguments, which {reference_to(function)} does not take"
                )
        copies = {function: clone_op(function) for function in dict.fromkeys(functions)}
        for original, copy in copies.items():
            copy.attrs = copy.attrs.without(EXPORTED_NAMES).updated({"sym_visibility": PRIVATE})
            copy.set("sym_name", f"{symbol_name(original)}_{self.suffix}")
            self._table.insert(copy)
        self._entered.update(copies)
        outcome = self.change_bodies(op, [copies[function].regions[0] for function in functions], passed)
        self._entered.difference_update(copies)
        for original, copy in copies.items():
            self._table.owner.body.append(copy)
            self._copies.append(_Copy(original, copy, op.info in LOCAL_CALLS))
        return copies, outcome

    def _replace_originals(self) -> None:
        """Give a copy its original's name where nothing needs the original. Callers come first."""
        users = users_by_symbol(self._table.owner, self.context.symbols) if self._copies else {}
        for original, copy, is_called in reversed(self._copies):
            is_needed = (
                EXPORTED_NAMES in original.attrs
                or (is_called and (self.keeps_callees or visibility(original) == "public"))
                or any(user.block for user in users.get(original, ()))
            )
            if original.block is None or (is_needed and function_type(copy) is not function_type(original)):
                continue
            for user in users.get(copy, ()):
                redirect(user, copy, original)
            is_moved = is_called and self._is_hidden(original)
            kept = ("sym_name",) if is_moved else ("sym_name", "sym_visibility", EXPORTED_NAMES)
            if not is_moved:
                copy.insert_before(original)
            del self._table.symbols[reference_to(copy).name]
            self._table.erase(original)
            copy.attrs = copy.attrs.without(*kept).updated(
                {name: value for name, value in original.attrs.entries if name in kept}
            )
            self._table.symbols[reference_to(copy).name] = copy


def swap_argument(old: BlockArgument, type: Type) -> BlockArgument:
    """Put a new argument in the place of `old`, which its users keep."""
    new = old.owner.arguments[old.index] = BlockArgument(type, old.owner, old.index, old.location)
    return new


def swap_result(op: Operation, index: int, type: Type) -> Value:
    new = op.results[index] = Value(type, op, index)
    return new


def _ops_in(op: Operation) -> list[Operation]:
    return [inner for region in op.regions for block in region.blocks for inner in block]


def _can_stand_for(operand: Value, result: Value) -> bool:
    """The tf.Identity of a reference reads it."""
    if is_reference(element_of(operand.type)):
        return False
    return operand.type is result.type or all(map(accepts_any_shape, result.users()))
