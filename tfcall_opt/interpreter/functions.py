"""Running the bodies of calls, branches and loops.

TensorFlow puts the nodes of most bodies in their caller's place, and then runs only those that something
needs. So starting such a body gives promises: one for each result, and last one for its control results.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tfcall_opt.dialects.tf.control_flow import IFS, chosen_body
from tfcall_opt.dialects.upstream.cf.ops import COND_BRANCH, passed_operands
from tfcall_opt.interpreter.state.base import State
from tfcall_opt.interpreter.tasks import (
    Order,
    Plan,
    Promise,
    Step,
    Task,
    Work,
    kept,
    read_through,
    values_of,
)
from tfcall_opt.interpreter.values import DONE, integer, truth
from tfcall_opt.ir.core import Block, Operation, Value

_Starting = Generator[Sequence[Promise], None, list[Promise]]


class BlockPlan(NamedTuple):
    """From the block's arguments and `used`, to the terminator's operands, `shared` and control."""

    plan: Plan
    used: Sequence[Value]
    shared: Sequence[Value]


class Body(NamedTuple):
    """A region. It is started with its arguments, and with the values around it that it uses."""

    entry: Block
    blocks: Mapping[Block, BlockPlan]
    state: State

    def start(
        self, arguments: Sequence[Promise], around: Mapping[Value, Promise], scope: dict[object, Any]
    ) -> _Starting:
        block, known = self.entry, {**around}
        while True:
            plan, used, shared = self.blocks[block]
            outputs = plan.start([*arguments, *[known[value] for value in used]], scope)
            end = block.terminator
            if not end.successors:
                return outputs
            yield outputs
            self.state.count_round(end)
            known.update(zip(shared, outputs[len(end.operands) :], strict=False))
            edge = int(end.info is COND_BRANCH and not truth(*values_of(outputs[:1])))
            block, arguments = end.successors[edge], [outputs[at] for at in passed_operands(end, edge)]


class Caller:
    """The behaviours of an op that runs bodies. Each gives one value: the list of the op's promises.

    The task is passed the arguments, and then the `captured` values. Unless the op `is_expanded`, it runs as
    one node: from all its operands to all its results. `wanted` says which promises the plan around it takes.
    """

    def __init__(
        self,
        op: Operation,
        bodies: Sequence[Body],
        captured: Sequence[Value],
        wanted: Collection[int],
        is_expanded: bool,
        order: Order,
    ) -> None:
        self._op = op
        self._bodies = bodies
        self._captured = captured
        self._is_expanded = is_expanded
        self._wanted = wanted
        self._state = bodies[0].state
        self._order = order

    def call(self, task: Task, _: list[Any]) -> Work:
        return self._given((yield from self._start(task, 0, self._arguments(task))))

    def branch(self, task: Task, operands: list[Any]) -> Work:
        selector = truth(operands[0]) if self._op.name in IFS else integer(operands[0], "branch index")
        arguments = self._arguments(task)
        *results, control = yield from self._start(task, chosen_body(self._op, selector), arguments)
        # What the other branch would need is computed too, before a Switch drops it.
        used = [
            promise
            for index, promise in enumerate(arguments)
            if any(body.entry.arguments[index].uses for body in self._bodies)
        ]
        results = [self._after(result, used) for result in results]
        return self._given([*results, control])

    def loop(self, task: Task, _: list[Any]) -> Work:
        carried = self._arguments(task)
        for index in self._pruned:
            carried[index] = kept(None)
        while True:
            verdict = (yield from self._start(task, 0, carried))[:1]
            yield verdict
            if not truth(read_through(*values_of(verdict))):
                return self._given([*carried, self._after(kept(DONE), carried)])
            self._state.count_round(self._op)
            *results, control = yield from self._start(task, 1, carried)
            for index in self._pruned:
                results[index] = carried[index]
            # A round waits only for the control results of the last, so the rest may lag behind.
            is_lagging = self._order is Order.BACKWARD
            yield [control, *reversed(carried)] if is_lagging else [*carried, *results, control]
            carried = results

    @cached_property
    def _pruned(self) -> list[int]:
        """The carried values of an expanded loop that neither its results nor its effects need."""
        count, (test, body) = len(self._op.results), self._bodies
        is_plain = len(test.blocks) == len(body.blocks) == 1 and len(body.entry.arguments) == count
        if not self._is_expanded or not is_plain or count in self._wanted:
            return []
        needed, plan = (
            {count, *self._wanted, *test.blocks[test.entry].plan.sources([0])},
            body.blocks[body.entry].plan,
        )
        while more := plan.sources([index for index in needed if index <= count]) - needed:
            needed |= more
        return [index for index in range(count) if index not in needed]

    def _arguments(self, task: Task) -> list[Promise]:
        passed = task.passed
        return passed[: len(passed) - len(self._captured)]

    def _start(self, task: Task, index: int, arguments: Sequence[Promise]) -> _Starting:
        body, scope = self._bodies[index], task.scope
        around = dict(zip(reversed(self._captured), reversed(task.inputs), strict=False))
        if self._is_expanded:
            scope = scope.setdefault((self._op, index), {})
        elif not self._op.regions:
            scope = self._state.scopes.setdefault(body.entry, {})
        outputs = yield from body.start(arguments, around, scope)
        if not self._is_expanded:
            yield outputs[::-1] if self._order is Order.BACKWARD else outputs
        return outputs

    def _after(self, promise: Promise, earlier: Sequence[Promise]) -> Promise:
        """The same value, once the others are there too."""
        earlier = [other for other in earlier if not other[0].values]
        if not earlier:
            return promise
        step = Step(self._op, 0, 1)
        step.operand_count = step.gate_count = 1
        return Task(step, [promise, *earlier], [*range(1, len(earlier) + 1), 0], {}), 0

    def _given(self, promises: list[Promise]) -> list[Any]:
        """The promise of an unused result would keep all that it needs alive."""
        is_used = [*[bool(result.uses) for result in self._op.results], True]
        if len(promises) != len(is_used):
            raise self._op.error(f"has {len(is_used) - 1} results, but its body gives {len(promises) - 1}")
        return [[promise if used else None for promise, used in zip(promises, is_used, strict=True)]]


def taking(index: int, wanted: set[int]) -> Callable[[Task, list[Any]], Work]:
    """The behaviour that waits for one of a `Caller`'s promises."""
    wanted.add(index)

    def take(task: Task, operands: list[Any]) -> Work:
        promise = operands.pop()[index]
        task.inputs = ()
        yield [promise]
        return values_of([promise])

    return take
