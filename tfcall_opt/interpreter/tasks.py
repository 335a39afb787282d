"""Running on demand: a step runs when something needs one of its results, and never otherwise.

Only the tasks that still need a value refer to it, so it is freed after its last use. Steps that run other
plans are generators, and so no depth of calls uses Python's stack.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from enum import IntEnum
from typing import Any

from tfcall_opt.dialects.tf.geometry import NotEvaluableError
from tfcall_opt.dialects.tf.kernels.lookup import KernelError
from tfcall_opt.interpreter.values import DEAD, DONE, FailedAssertionError, Reference, RequestError
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.transforms.assertions import ASSERTIONS

# One result of a step, and of one run of a step. The last result of each is its control result.
Port = tuple["Step", int]
Promise = tuple["Task", int]
# It yields what it needs next, in the order to run that, and returns its results.
Work = Generator[Sequence[Promise], None, Sequence[Any]]
Behaviour = Callable[["Task", list[Any]], list[Any] | Work]

# Only a recursion without end leaves so many tasks waiting.
_MOST_WAITING = 2_000_000


class Order(IntEnum):
    """Which of two steps runs first where no edge says: the one that is written first, or the other."""

    FORWARD = 0
    BACKWARD = 1


class Step:
    """One node of a plan. Its inputs are `operands`, `controls`, `waits` and `passed`, in that order.

    A dead operand or control makes it dead. `waits` only come before it. `passed` need not have run at all:
    its behaviour finds their promises in the task.
    """

    def __init__(
        self,
        op: Operation,
        position: int,
        result_count: int,
        operands: Sequence[Port] = (),
        controls: Sequence[Port] = (),
        waits: Sequence[Port] = (),
        passed: Sequence[Port] = (),
    ) -> None:
        self.op = op
        self.position = position
        self.result_count = result_count
        self.behaviour: Behaviour = hand_on
        # Makes the behaviour, once the step is known to be needed.
        self.prepare: Callable[[], Behaviour] | None = None
        # The operands that it takes as references.
        self.references: Sequence[int] = ()
        self.connect(operands, controls, waits, passed)

    def connect(
        self,
        operands: Sequence[Port],
        controls: Sequence[Port] = (),
        waits: Sequence[Port] = (),
        passed: Sequence[Port] = (),
    ) -> None:
        self.inputs = [*operands, *controls, *waits, *passed]
        self.operand_count = len(operands)
        self.gate_count = len(operands) + len(controls)
        self.awaited_count = self.gate_count + len(waits)

    @property
    def control(self) -> Port:
        return self, self.result_count

    @property
    def results(self) -> list[Port]:
        return [(self, index) for index in range(self.result_count)]


class Task:
    """One run of a step. `scope` holds the state that belongs to this copy of the step's function."""

    __slots__ = ("inputs", "scope", "stacking", "step", "values", "work")

    def __init__(
        self, step: Step, inputs: Sequence[Promise], stacking: Sequence[int], scope: dict[object, Any]
    ) -> None:
        self.step = step
        self.inputs = inputs
        # The inputs that it waits for, in the forward order. None once they are asked for.
        self.stacking: Sequence[int] | None = stacking
        self.scope = scope
        self.work: Work | None = None
        self.values: Sequence[Any] = ()

    @property
    def passed(self) -> list[Promise]:
        return [*self.inputs[self.step.awaited_count :]]

    @property
    def waited(self) -> list[Any]:
        return values_of(self.inputs[self.step.gate_count : self.step.awaited_count])


class Plan:
    """The steps that some outputs need, ready to be started any number of times."""

    def __init__(self) -> None:
        self._steps: list[tuple[Step, list[int], list[int]]] = []
        self._outputs: list[int] = []
        self._argument_count = self._slot_count = 0

    def fill(self, arguments: Sequence[Port], outputs: Sequence[Port]) -> None:
        slots = {port: slot for slot, port in enumerate(arguments)}
        count = len(arguments)
        for step in _needed(outputs, {step for step, _ in arguments}):
            if step.prepare:
                step.behaviour, step.prepare = step.prepare(), None
            positions = [source.position for source, _ in step.inputs[: step.awaited_count]]
            stacking = sorted(range(len(positions)), key=positions.__getitem__)
            self._steps.append((step, [slots[port] for port in step.inputs], stacking))
            for index in range(step.result_count + 1):
                slots[step, index] = count + index
            count += step.result_count + 1
        self._outputs = [slots[port] for port in outputs]
        self._argument_count, self._slot_count = len(arguments), count

    def sources(self, outputs: Iterable[int]) -> set[int]:
        """The arguments that these outputs may need."""
        needed, end = {self._outputs[index] for index in outputs}, self._slot_count
        for step, slots, _ in reversed(self._steps):
            first = end - step.result_count - 1
            if not needed.isdisjoint(range(first, end)):
                needed.update(slots)
            end = first
        return {slot for slot in needed if slot < self._argument_count}

    def start(self, arguments: Sequence[Promise], scope: dict[object, Any]) -> list[Promise]:
        """Promises of its outputs. Nothing runs yet."""
        promises = [*arguments]
        for step, slots, stacking in self._steps:
            task = Task(step, [promises[slot] for slot in slots], stacking, scope)
            for index in range(step.result_count + 1):
                promises.append((task, index))
        return [promises[slot] for slot in self._outputs]


def _needed(outputs: Sequence[Port], given: set[Step]) -> list[Step]:
    """Each after its inputs."""
    ordered: dict[Step, None] = {}
    entered: set[Step] = set()
    pending = [(step, False) for step, _ in outputs]
    while pending:
        step, is_complete = pending.pop()
        if is_complete:
            ordered[step] = None
        elif step not in ordered and step not in given:
            if step in entered:
                raise step.op.error("waits for itself")
            entered.add(step)
            pending += [(step, True), *[(source, False) for source, _ in step.inputs]]
    return [*ordered]


def hand_on(task: Task, operands: list[Any]) -> list[Any]:
    return operands


def kept(value: Any) -> Promise:
    """A promise of a value that is at hand."""
    task = Task.__new__(Task)
    task.values = (value,)
    return task, 0


def values_of(promises: Sequence[Promise]) -> list[Any]:
    """Of promises that were fulfilled."""
    return [task.values[index] for task, index in promises]


def read_through(value: Any) -> Any:
    return value.read() if type(value) is Reference else value


def fulfil(promises: Sequence[Promise], order: Order) -> None:
    """Run what the promises need, in the order given."""
    stack = [task for task, _ in reversed(promises)]
    direction = 1 if order is Order.BACKWARD else -1
    while stack:
        task = stack[-1]
        if task.values:
            stack.pop()
        elif task.stacking:
            stack += [task.inputs[index][0] for index in task.stacking[::direction]]
            task.stacking = None
        else:
            stack += [needed for needed, _ in reversed(_advance(task))]
            if len(stack) > _MOST_WAITING:
                raise task.step.op.error("is part of a recursion that does not end")


def _advance(task: Task) -> Sequence[Promise]:
    """Returns what it needs before it can go on. Otherwise it has its values now."""
    step = task.step
    try:
        if task.work is None:
            operands = values_of(task.inputs[: step.gate_count])
            for index, value in enumerate(operands):
                if value is DEAD:
                    return _finish(task, None)
                if type(value) is Reference and index not in step.references:
                    operands[index] = value.read()
            outcome = step.behaviour(task, operands[: step.operand_count])
            if isinstance(outcome, list):
                return _finish(task, outcome)
            task.work = outcome
        return next(task.work)
    except StopIteration as end:
        return _finish(task, end.value)
    except (KernelError, NotEvaluableError) as error:
        kind = FailedAssertionError if step.op.name in ASSERTIONS else RequestError
        raise kind(f"'{step.op.name}' op failed: {error}", step.op.location) from None
    except (OptError, MemoryError):
        raise
    except Exception as error:
        raise step.op.error(f"cannot be run on these operands ({type(error).__name__}: {error})") from error


def _finish(task: Task, results: Sequence[Any] | None) -> Sequence[Promise]:
    """A step all of whose results are dead has not run."""
    count = task.step.result_count
    if results is None or (count and all(result is DEAD for result in results)):
        task.values = [DEAD] * (count + 1)
    elif len(results) == count:
        task.values = [*results, DONE]
    else:
        raise task.step.op.error(f"has {count} results, but gives {len(results)}")
    task.inputs, task.work = (), None
    return ()
