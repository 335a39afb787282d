"""Converting ops until only those of a declared target are left.

By default users are converted before what they use. So a rule sees its operands as they were made, with
their shapes and constants; it may take in the ops that make them; and an unused op is never converted.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from tfcall_opt.analysis.effects import is_removable
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.types import TensorType, Type, shapes_compatible
from tfcall_opt.rewrite.expressions import CannotError, Ops, attempt, discard_between, ops_between
from tfcall_opt.rewrite.match import Form, Term

F = TypeVar("F", bound=Callable[..., object])
# A rule may make an op that it serves itself, such as a convolution of another rank, but not for ever.
_MAX_REPEATS = 2
_USER = OpInfo("builtin.user", None)


class Rule(NamedTuple):
    function: Callable[..., object]
    ops: type[Ops]
    form: Form | None


class Rules:
    """A table of rules, which are tried in their order, those with a form first.

    A rule takes its dialect's `Ops`, then the op's operands, then by keyword the attributes that it names.
    It makes new ops, changes none, and gives a value or a list of them. To give up it raises `CannotError`,
    or gives None if it has no reason to tell. One that takes the op's regions gives up before it does.
    """

    def __init__(self, ops: type[Ops]) -> None:
        self._ops = ops
        self.by_name: dict[str, list[Rule]] = {}

    def __call__(self, *names: str) -> Callable[[F], F]:
        """Each string names ops, with spaces between them. A tf op needs no prefix."""

        def register(function: F) -> F:
            for name in " ".join(names).split():
                rules = self.by_name.setdefault(name if "." in name else f"tf.{name}", [])
                rules.append(Rule(function, self._ops, None))
            return function

        return register

    def fuse(self, expression: Callable[..., Term]) -> Callable[[F], F]:
        """The rule takes what the form's parameters stand for, in place of the operands."""
        form = Form(expression)

        def register(function: F) -> F:
            for name in form.roots:
                rules = self.by_name.setdefault(name, [])
                rules.insert(sum(rule.form is not None for rule in rules), Rule(function, self._ops, form))
            return function

        return register


@cache
def load_rules(package: str) -> None:
    """Import each module of a package, so that its rules enter their table."""
    for file in sorted(os.listdir(import_module(package).__path__[0])):
        if file.endswith(".py") and file != "__init__.py":
            import_module(f"{package}.{file.removesuffix('.py')}")


class Target(NamedTuple):
    name: str  # as in "cannot be converted to ..."
    is_legal: Callable[[Operation], bool]
    rules: Sequence[Rules]
    settings: Any = None  # reaches each rule as `ops.settings`
    # A rule's value for users that were converted for another type. It builds before the op that goes.
    adapt: Callable[[Builder, Value, Type], Value] = lambda build, value, type: value
    # Convert operands first instead, for a target that learns types on the way.
    in_order: bool = False


class Leftover(NamedTuple):
    op: Operation
    reason: str


def convert(root: Operation | Block, context: Context, target: Target) -> list[Leftover]:
    """Convert all inside `root`. Gives the ops that stay, untouched, because no rule serves them."""
    conversion = _Conversion(context, target)
    conversion.inside(root)
    leftovers = conversion.leftovers[:: 1 if target.in_order else -1]
    return [leftover for leftover in leftovers if leftover.op.block is not None]


def refusal(leftovers: Sequence[Leftover], target: str, location: Location) -> OptError:
    """One error, with a note for each kind of op and reason, at its first op."""
    kinds: dict[tuple[str, str], list[Operation]] = {}
    for op, reason in leftovers:
        kinds.setdefault((op.name, reason), []).append(op)
    notes = [
        Diagnostic("note", f"{name} ({_ops(len(ops))}): {reason}", ops[0].location)
        for (name, reason), ops in kinds.items()
    ]
    names = ", ".join(dict.fromkeys([name for name, _ in kinds]))
    return OptError(f"{_ops(len(leftovers))} cannot be converted to {target}: {names}", location, notes)


def _ops(count: int) -> str:
    return f"{count} op{'s' * (count != 1)}"


class _Conversion:
    def __init__(self, context: Context, target: Target) -> None:
        self._context = context
        self._target = target
        self._active: list[Rule] = []
        self.leftovers: list[Leftover] = []

    def inside(self, holder: Operation | Block) -> None:
        regions = holder.regions if isinstance(holder, Operation) else ()
        blocks = [holder] if isinstance(holder, Block) else [b for region in regions for b in region.blocks]
        for op in self._ordered([op for block in blocks for op in block]):
            if (reason := self._legalize(op)) is not None:
                self.leftovers.append(Leftover(op, reason))
                self.inside(op)
        if self._target.in_order:
            for op in [op for block in blocks for op in block][::-1]:
                self._drop_if_unused(op)

    def _ordered(self, ops: list[Operation]) -> list[Operation]:
        return ops if self._target.in_order else ops[::-1]

    def _drop_if_unused(self, op: Operation) -> None:
        if op.block and op.results and not op.is_used() and is_removable(op, self._context):
            op.discard()

    def _legalize(self, op: Operation) -> str | None:
        """Gives the reason why the op stays, if it does."""
        self._drop_if_unused(op)
        if op.block is None:
            return None
        if self._target.is_legal(op):
            self.inside(op)
            return None
        reason = ""
        for rule, arguments in self._candidates(op):
            try:
                self._apply(rule, op, arguments)
                return None
            except CannotError as error:
                # A fusion is only a shortcut, so why it failed is no reason.
                reason = reason or ("" if rule.form else str(error))
        return reason or "there is no rule for it"

    def _candidates(self, op: Operation) -> Iterator[tuple[Rule, Sequence[object]]]:
        for rules in self._target.rules:
            for rule in rules.by_name.get(op.info.name, ()):
                if self._active.count(rule) >= _MAX_REPEATS:
                    continue
                if rule.form is None:
                    yield rule, op.operands
                else:
                    yield from [(rule, found.values) for found in rule.form.matches(op)]

    def _apply(self, rule: Rule, op: Operation, arguments: Sequence[object]) -> None:
        earlier, ops = op.prev, rule.ops(Builder.before(op), op, self._target.settings)
        values = attempt(ops, rule.function, *arguments)
        made = {*ops_between(earlier, op)}
        for value, result in zip(values, op.results, strict=False):
            if value.op in made and not value.op.info.is_constant:
                value.type = _narrower(value.type, result.type)
        # This stands for the users while the new ops are converted, which may yet fail.
        wanted = [result for result in op.results if result.uses]
        if any(result.index >= len(values) for result in wanted):
            discard_between(earlier, op)
            raise CannotError(f"its result #{wanted[-1].index} is used")
        user = Builder(None, None, op.location).create(_USER, [values[result.index] for result in wanted])
        self._active.append(rule)
        try:
            self._legalize_new(self._ordered(ops_between(earlier, op)[::-1]), op)
        except CannotError:
            user.discard()
            discard_between(earlier, op)
            raise
        finally:
            self._active.pop()
        for result, value in zip(wanted, user.operands, strict=True):
            is_same = value.type is result.type
            result.replace_uses(value if is_same else self._target.adapt(ops.build, value, result.type))
        user.discard()
        op.discard()

    def _legalize_new(self, made: Sequence[Operation], source: Operation) -> None:
        for op in made:
            if (reason := self._legalize(op)) is None:
                continue
            if not source.regions:
                raise CannotError(reason if op.info is source.info else f"it needs {op.name}, and {reason}")
            # The rule has taken the regions, so there is no way back.
            self.leftovers.append(Leftover(op, reason))


def _narrower(new: Type, old: Type) -> Type:
    """A new op's type, with the sizes that were known of the result that it replaces."""
    if not isinstance(new, TensorType) or not isinstance(old, TensorType) or old.shape is None:
        return new
    if not shapes_compatible(new.shape, old.shape):
        return new
    shape = [a if b is None else b for a, b in zip(new.shape or old.shape, old.shape, strict=True)]
    return TensorType(tuple(shape), new.element, new.encoding)
