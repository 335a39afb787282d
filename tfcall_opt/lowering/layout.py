"""Deciding, for a whole function, in which order each value's axes are held.

A transpose is not carried out: its result is held as its operand is, with a note of the order. Ops that can
work in any order follow their operands, and a real transpose appears only where another op needs the value.
Connected ops follow together or not at all, whichever leaves fewer transposes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from tfcall_opt.ir.core import Operation, Value

# Axis `i` of a value is axis `order[i]` of the tensor that holds it.
Order = tuple[int, ...]


class Following(NamedTuple):
    """How an op works on data that is held in some order."""

    order: Order  # of its results
    # Makes the op anew, before the old one, from its operands with the data as it is held.
    build: Callable[[list[Value]], Sequence[Value]]


class Dialect(Protocol):
    def permutation(self, op: Operation) -> Order | None:
        """Of a transpose."""

    def data(self, op: Operation) -> Sequence[int]:
        """The operands that must be held alike for an op to follow. They broadcast."""

    def follow(self, op: Operation, order: Order) -> Following | None: ...

    def transposed(self, x: Value, order: Order, before: Operation) -> Value:
        """With leading axes of size 1, if it has too few."""


def inverse(order: Sequence[int]) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


def is_plain(order: Sequence[int]) -> bool:
    return [*order] == sorted(order)


def moves_elements(shape: Sequence[int | None] | None, order: Sequence[int]) -> bool:
    """Whether a transpose is more than a reshape."""
    if shape is None:
        return not is_plain(order)
    sizes = (1,) * (len(order) - len(shape)) + tuple(shape)
    return not is_plain([axis for axis in order if sizes[axis] != 1])


def decide_layout(function: Operation, dialect: Dialect) -> None:
    plan = _Plan(function, dialect)
    chosen = {op for group in plan.groups() if plan.saving(group) >= 0 for op in group}
    held: dict[Value, tuple[Value, Order]] = {}
    for op, (order, following) in plan.steps.items():
        if op not in chosen:
            continue
        operands = [*op.operands]
        for index in dialect.data(op):
            source, own = held.get(operands[index], (None, None))
            if source is not None and own == order:
                operands[index] = source
            elif operands[index].type.shape != ():
                operands[index] = dialect.transposed(operands[index], inverse(order), op)
        for result, made in zip(op.results, following.build(operands), strict=True):
            shown = dialect.transposed(made, following.order, op)
            if shown is not made:
                held[shown], shown.type = (made, following.order), result.type
            result.replace_uses(shown)
        op.erase()


class _Plan:
    def __init__(self, function: Operation, dialect: Dialect) -> None:
        self._dialect = dialect
        self._orders: dict[Value, Order] = {}
        # Transposing these costs nothing when the model runs.
        self._constants: set[Value] = set()
        # For each op that follows: the order of its data, and how.
        self.steps: dict[Operation, tuple[Order, Following]] = {}
        varying = []
        for op in function.walk():
            if op.results and not op.regions and all(value in self._constants for value in op.operands):
                self._constants.update(op.results)
            else:
                varying.append(op)
        self._leading = self._leading_to_transposes(varying)
        for op in varying:
            if step := self._step(op):
                self.steps[op] = step
                if not is_plain(step[1].order):
                    self._orders.update(dict.fromkeys(op.results, step[1].order))

    def _leading_to_transposes(self, ops: Sequence[Operation]) -> dict[Operation, Order]:
        """A row of ops that only feeds a transpose may follow it, so that it joins others at their source."""
        leading: dict[Operation, Order] = {}
        for op in reversed(ops):
            user = op.result.users()[0] if len(op.results) == 1 == len(op.result.uses) else None
            data = [
                op.operands[at] for at in self._dialect.data(op) if op.operands[at] not in self._constants
            ]
            if user and len(data) == 1 and data[0].type.shape == op.result.type.shape:
                permutation = self._dialect.permutation(user)
                if order := inverse(permutation) if permutation else leading.get(user):
                    leading[op] = order
        return leading

    def _step(self, op: Operation) -> tuple[Order, Following] | None:
        if (permutation := self._dialect.permutation(op)) is not None:
            order = self._orders.get(op.operands[0], tuple(range(len(permutation))))
            return order, Following(
                tuple([order[axis] for axis in permutation]), lambda operands: operands[:1]
            )
        data = [op.operands[index] for index in self._dialect.data(op)]
        orders = [self._orders[value] for value in data if value in self._orders]
        for order in orders or ([self._leading[op]] if op in self._leading else []):
            fits = all(value.type.shape is not None and len(value.type.shape) <= len(order) for value in data)
            if fits and (following := self._dialect.follow(op, order)):
                return order, following
        return None

    def groups(self) -> list[list[Operation]]:
        """The ops that are connected by values in another order."""
        seen: set[Operation] = set()
        groups = []
        for first in self.steps:
            group = [] if first in seen else [first]
            seen.add(first)
            for op in group:
                linked = [value for value in (*op.operands, *op.results) if value in self._orders]
                for other in [other for value in linked for other in (value.op, *value.users())]:
                    if other in self.steps and other not in seen:
                        seen.add(other)
                        group.append(other)
            groups.append(group)
        return groups

    def saving(self, group: Sequence[Operation]) -> int:
        before = 0
        after: set[tuple[Value, Order]] = set()
        for op in group:
            order, following = self.steps[op]
            if (permutation := self._dialect.permutation(op)) is not None:
                before += moves_elements(op.operands[0].type.shape, permutation)
            for value in [op.operands[index] for index in self._dialect.data(op)]:
                if self._orders.get(value) != order and value not in self._constants:
                    after.add((value, inverse(order)))
            shown = [result for result in op.results if not all(map(self._takes_as_held, result.uses))]
            after.update([(result, inverse(following.order)) for result in shown])
        return before - sum(
            moves_elements(value.type.shape, order) and not self._has(value, order) for value, order in after
        )

    def _takes_as_held(self, use: tuple[Operation, int]) -> bool:
        user, index = use
        step = self.steps.get(user)
        return (
            step is not None
            and index in self._dialect.data(user)
            and step[0] == self._orders.get(user.operands[index])
        )

    def _has(self, value: Value, order: Order) -> bool:
        """Whether a value that is held as it is gets transposed in this way all the same."""
        return value not in self._orders and any(
            self._dialect.permutation(user) == order for user in value.users()
        )
