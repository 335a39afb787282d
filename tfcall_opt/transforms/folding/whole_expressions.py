"""Folding an expression on weights whose end is small enough, although a step on the way is not.

Normalizing `v` takes `Square(v)`, which alone would be a second copy, as the quotient still needs `v`.
"""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.patterns.limits import expands_weights
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type
from tfcall_opt.transforms.folding.budgets import budget_for, stored_bytes
from tfcall_opt.transforms.folding.evaluation import constants_within
from tfcall_opt.transforms.folding.foldable import is_foldable

# Each op is asked, so a long chain that stays would otherwise take quadratic time.
_MAX_STEPS = 16


def evaluate_expression(root: Operation, max_growth: int) -> list[Attribute] | None:
    """A step may be as large as all the constants that are read. The end must be worth those that go."""
    steps, seen = list[Operation](), set[Operation]()
    if not _may_start_at_constants(root) or not _collect(root, steps, seen) or len(steps) == 1:
        return None
    leaves = {x: x.op for step in steps for x in step.operands if x.op and x.op not in seen}
    read = sum(map(stored_bytes, leaves))
    if read <= max_growth or any(map(expands_weights, steps)):
        return None
    going = _unused_without(steps)
    freed = sum(stored_bytes(leaf) for leaf in leaves if going.issuperset(leaf.users()))
    constant, aside = next(iter(leaves.values())).info, Builder(None, None, root.location)
    known: dict[Value, Attribute] = {leaf: op.attr("value", Attribute) for leaf, op in leaves.items()}
    for step in steps:
        # A copy, outside of the function, on constants of its own.
        operands = [
            aside.create(constant, (), [_type_of(known[x], x)], {"value": known[x]}).result
            for x in step.operands
        ]
        copy = aside.create(step.info, operands, step.result_types, step.attrs)
        results = constants_within(copy, budget_for(freed if step is root else read, max_growth))
        copy.discard()
        if results is None:
            return None
        known.update(zip(step.results, results, strict=True))
    return [known[result] for result in root.results]


def _type_of(constant: Attribute, value: Value) -> Type:
    return constant.type if isinstance(constant, ElementsAttr) else value.type


def _may_start_at_constants(op: Operation) -> bool:
    """Follows one operand of each op, which is enough to rule out nearly all ops of a network."""
    for _ in range(_MAX_STEPS):
        for operand in op.operands:
            if operand.op is None:
                return False
            if not operand.op.info.is_constant:
                op = operand.op
                break
        else:
            return True
    return False


def _collect(op: Operation, steps: list[Operation], seen: set[Operation]) -> bool:
    """Append the op after those that it uses. Gives whether all come from constants."""
    seen.add(op)
    if len(seen) > _MAX_STEPS or not is_foldable(op):
        return False
    for operand in op.operands:
        source = operand.op
        if source is None:
            return False
        # An op that is seen but not yet a step uses itself, as it may in a graph.
        if not source.info.is_constant and not (
            source in steps if source in seen else _collect(source, steps, seen)
        ):
            return False
    steps.append(op)
    return True


def _unused_without(steps: Sequence[Operation]) -> set[Operation]:
    """The last step, and those that only it needs."""
    going = {steps[-1]}
    for step in reversed(steps):
        if all(going.issuperset(result.users()) for result in step.results):
            going.add(step)
    return going
