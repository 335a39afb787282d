"""The loops of a v1 graph. The nodes of each frame become one step, which runs them once for each round."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any

from tfcall_opt.interpreter.state.base import State
from tfcall_opt.interpreter.tasks import Order, Plan, Port, Step, Task, Work, kept, values_of
from tfcall_opt.interpreter.values import DEAD

# The names of the frames around a node, the outermost first.
_Frame = tuple[str, ...]
_ENTER, _EXIT = "tf_executor.Enter", "tf_executor.Exit"


class Loops:
    """`sinks` has the NextIteration.Sink of each source. `steps` come in the graph's order."""

    def __init__(self, steps: Sequence[Step], sinks: Mapping[Step, Step], state: State, order: Order) -> None:
        self._steps = steps
        self._sinks = sinks
        self._state = state
        self._order = order
        # Where each step runs, and where its results arrive.
        self._frames: dict[Step, _Frame] = {}
        self._arrivals: dict[Step, _Frame] = {}
        for step in steps:
            self._place(step)
        for source, sink in sinks.items():
            self._frames[source] = self._frames[sink]

    def is_inside(self, step: Step) -> bool:
        return bool(self._arrivals.get(step))

    def close(self, outputs: Sequence[Port]) -> None:
        """Make a step of each frame that the outputs need, and let its Exit nodes hand on its results."""
        for step, _ in outputs:
            if self.is_inside(step):
                raise step.op.error("is inside a v1 loop, where there is nothing to fetch")
        members: dict[_Frame, list[Step]] = {}
        needed = self._needed(outputs)
        for step in self._steps:
            if step in needed:
                members.setdefault(self._frames[step], []).append(step)
        for frame in sorted(filter(None, members), key=len, reverse=True):
            members.setdefault(frame[:-1], []).extend(self._close_frame(members[frame]))

    def _place(self, step: Step) -> None:
        frame = max([self._arrivals.get(source, ()) for source, _ in step.inputs], key=len, default=())
        self._frames[step] = self._arrivals[step] = frame
        if step.op.name == _ENTER:
            self._arrivals[step] = (*frame, step.op.attribute("frame_name"))
        elif step.op.name == _EXIT:
            self._arrivals[step] = frame[:-1]

    def _needed(self, outputs: Sequence[Port]) -> set[Step]:
        needed: set[Step] = set()
        pending = [step for step, _ in outputs]
        while pending:
            if (step := pending.pop()) not in needed and step in self._frames:
                needed.add(step)
                pending += [source for source, _ in step.inputs]
                pending += [self._sinks[step]] if step in self._sinks else []
        return needed

    def _close_frame(self, steps: list[Step]) -> list[Step]:
        """Returns the steps that stand for it in the frame around."""
        inside = {*steps}
        exits = [step for step in steps if step.op.name == _EXIT and self._frames.pop(step, ())]
        sources = [step for step in steps if step in self._sinks]
        entering = [*{port: None for step in steps for port in step.inputs if port[0] not in inside}]
        returning = [port for source in sources for port in ((source, 0), source.control)]
        sent = [port for sink in map(self._sinks.__getitem__, sources) for port in ((sink, 0), sink.control)]
        plan = Plan()
        plan.fill([*entering, *returning], [*sent, *[(copy(step), 0) for step in exits]])
        is_lasting = [s.op.name != _ENTER or s.op.attribute("is_constant", False) for s, _ in entering]
        loop = Step(steps[0].op, steps[0].position, len(exits), waits=entering)
        loop.behaviour = partial(_run_rounds, plan, is_lasting, len(sent), self._state, self._order)
        for step, port in zip(exits, loop.results, strict=True):
            step.connect([port])
        return [loop, *exits]


def _run_rounds(
    plan: Plan,
    is_lasting: Sequence[bool],
    sent_count: int,
    state: State,
    order: Order,
    task: Task,
    _: list[Any],
) -> Work:
    entering = [*map(kept, task.waited)]
    sent = [kept(DEAD)] * sent_count
    results = [DEAD] * task.step.result_count
    while True:
        outputs = plan.start([*entering, *sent], task.scope)
        yield outputs[::-1] if order is Order.BACKWARD else outputs
        values = values_of(outputs)
        for index, value in enumerate(values[sent_count:]):
            results[index] = results[index] if value is DEAD else value
        if all(value is DEAD for value in values[:sent_count]):
            return results
        state.count_round(task.step.op)
        sent = outputs[:sent_count]
        entering = [given if lasts else kept(DEAD) for given, lasts in zip(entering, is_lasting, strict=True)]
