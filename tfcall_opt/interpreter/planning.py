"""From blocks and graphs to plans. All that a function can reach is planned before any of it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy

from tfcall_opt.dialects.tf import control_flow
from tfcall_opt.dialects.tf.executor.ops import CONTROL, GRAPH, ISLAND, SINK, SOURCE, data_operands
from tfcall_opt.dialects.upstream.cf.ops import BRANCH, COND_BRANCH
from tfcall_opt.interpreter.callers import Effects, Manner, bodies_run_by, is_call, is_compiled, is_expanded
from tfcall_opt.interpreter.frames import Loops
from tfcall_opt.interpreter.functions import BlockPlan, Body, Caller, taking
from tfcall_opt.interpreter.operations import behaviour_of, changes_state, is_reference_value, references_of
from tfcall_opt.interpreter.state.base import State
from tfcall_opt.interpreter.tasks import Behaviour, Order, Plan, Port, Step, Task, hand_on
from tfcall_opt.interpreter.values import DEAD, demand, integer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.transforms.assertions import ASSERTIONS

# Each runs its one region where it stands.
_HOLDERS = (GRAPH.name, "tf_device.launch", "tf_device.cluster")


class Planner:
    def __init__(self, context: Context, state: State, order: Order) -> None:
        self.context = context
        self.state = state
        self.order = order
        self.effects = Effects(context.symbols)
        # The ops that are needed and cannot be run, each with the reason.
        self.missing: dict[Operation, str] = {}
        self.changes_state = self.decides = False
        self._bodies: dict[tuple[Region, Manner], Body] = {}
        self._pending: list[tuple[Block, BlockPlan, Manner]] = []

    def body(self, region: Region, manner: Manner) -> Body:
        """Its plans are empty until `finish`."""
        if (region, manner) not in self._bodies:
            plans = {block: _block_plan(block) for block in region.blocks}
            self._bodies[region, manner] = Body(region.blocks[0], plans, self.state)
            self._pending += [(block, plan, manner) for block, plan in plans.items()]
        return self._bodies[region, manner]

    def plan_pending(self) -> None:
        while self._pending:
            block, plan, manner = self._pending.pop()
            _BlockPlanner(self, block, manner).fill(plan)

    def finish(self) -> None:
        """Raises an error that lists all the ops that cannot be run."""
        self.plan_pending()
        if self.missing:
            raise _listing(self.missing)

    def behaviour(self, op: Operation) -> Behaviour:
        if found := behaviour_of(op, self.state):
            self.changes_state |= changes_state(op)
            self.decides |= op.name == "tf.Assert"
            return found
        from tfcall_opt.interpreter.decomposed import Decomposed, has_decomposition

        if has_decomposition(op):
            return Decomposed(op, self.context, self._can_run, self._finished)
        self.missing[op] = "it is an input that was not chosen" if "Placeholder" in op.name else ""
        return hand_on

    def _can_run(self, op: Operation) -> bool:
        return _runs_bodies(op) or op.info.is_terminator or behaviour_of(op, self.state) is not None

    def _finished(self, region: Region) -> Body:
        body = self.body(region, Manner())
        self.finish()
        return body

    def caller(
        self, op: Operation, captured: Sequence[Value], wanted: Collection[int], around: Manner
    ) -> Behaviour:
        symbols = self.context.symbols
        regions = op.regions if op.name in _HOLDERS else bodies_run_by(op, symbols)
        given = len(control_flow.passed_indices(op))
        if not regions or any(len(region.blocks[0].arguments) != given for region in regions):
            self.missing[op] = "its function has no body, or takes other arguments"
            return hand_on
        self.decides |= op.name in control_flow.CONTROL_FLOW
        expands = is_expanded(op, symbols, self.effects)
        manner = Manner(not op.regions and not expands, around.is_compiled or is_compiled(op, symbols))
        bodies = [self.body(region, manner) for region in regions]
        caller = Caller(op, bodies, captured, wanted, expands, self.order)
        if op.name in control_flow.LOOPS:
            return caller.loop
        return caller.branch if op.name in control_flow.BRANCHES else caller.call


def _runs_bodies(op: Operation) -> bool:
    return op.name in _HOLDERS or op.name in control_flow.CONTROL_FLOW or is_call(op)


def _is_node(island: Operation) -> bool:
    *ops, end = island.body.ops()
    return len(ops) == 1 and all(value.op is ops[0] for value in end.operands)


def _listing(missing: Mapping[Operation, str]) -> OptError:
    counts = Counter([op.name for op in missing])
    examples = sorted({op.name: op for op in missing}.items())
    notes = [
        Diagnostic(
            "note", ": ".join(filter(None, [f"{name}, {counts[name]} in all", missing[op]])), op.location
        )
        for name, op in examples
    ]
    return OptError(f"the model needs ops that cannot be run: {', '.join(sorted(counts))}", notes=notes)


def _block_plan(block: Block) -> BlockPlan:
    region = block.region
    assert region is not None and region.op is not None
    if len(region.blocks) == 1:
        return BlockPlan(Plan(), () if region.op.info.is_isolated else region.captured_values(), ())
    ops = [inner for op in block for inner in op.walk()]
    blocks = {block, *[inner for op in ops for held in op.regions for inner in held.blocks]}
    used = {value: None for op in ops for value in op.operands if value.block not in blocks}
    defined = [*block.arguments, *[result for op in block for result in op.results]]
    shared = [value for value in defined if any(user.block not in blocks for user in value.users())]
    return BlockPlan(Plan(), [*used], shared)


class _BlockPlanner:
    def __init__(self, planner: Planner, block: Block, manner: Manner) -> None:
        self._planner = planner
        self._block = block
        self._manner = manner
        self._ports: dict[Value, Port] = {}
        self._steps: list[Step] = []
        self._positions = count()
        self._sinks: dict[Step, Step] = {}
        # Where values may be dead, a call is too if any of its operands is.
        self._may_be_dead = False

    def fill(self, target: BlockPlan) -> None:
        block, end = self._block, self._block.terminator
        given = [*block.arguments, *target.used]
        arguments = Step(end, next(self._positions), len(given)).results
        self._ports.update(zip(given, arguments, strict=True))
        *ops, _ = block.ops()
        graphs = [op for op in ops if not op.info.is_constant]
        holder = block.region and block.region.op
        if holder and holder.info is GRAPH:
            results, controls = self._graph(holder)
        elif len(graphs) == 1 and graphs[0].info is GRAPH:
            self._sequence([op for op in ops if op.info.is_constant], ())
            fetched, controls = self._graph(graphs[0])
            self._ports.update(zip(graphs[0].results, fetched, strict=True))
            results = [*map(self._value, [*end.operands, *target.shared])]
        else:
            controls = self._sequence(ops, ())
            results = [self._after(end, self._value(v), controls) for v in [*end.operands, *target.shared]]
        self._planner.decides |= bool(end.successors)
        if end.successors and end.info not in (BRANCH, COND_BRANCH):
            self._planner.missing[end] = ""
        target.plan.fill(arguments, [*results, self._step(end, 0, waits=controls).control])

    def _step(
        self, op: Operation, result_count: int, *inputs: Sequence[Port], **more: Sequence[Port]
    ) -> Step:
        self._steps.append(Step(op, next(self._positions), result_count, *inputs, **more))
        return self._steps[-1]

    def _ports_of(self, values: Iterable[Value]) -> list[Port]:
        return [self._ports[value] for value in values]

    def _value(self, value: Value) -> Port:
        """Its port, or for a reference that of a read."""
        port = self._ports[value]
        return (self._step(self._block.terminator, 1, [port]), 0) if is_reference_value(value) else port

    def _after(self, op: Operation, port: Port, waits: Sequence[Port]) -> Port:
        if not waits:
            return port
        step = self._step(op, 1, [port], waits=waits)
        step.references = (0,)
        return step, 0

    def _sequence(self, ops: Sequence[Operation], controls: Sequence[Port]) -> list[Port]:
        """Each effect waits for the one before. Returns what says that the last is over."""
        last: list[Port] = []
        for op in ops:
            if self._planner.effects.has_any(op):
                control = self._op(op, controls, last)
                is_whole = not op.regions and not op.attrs.symbols
                results = [] if is_whole else self._ports_of([result for result in op.results if result.uses])
                last = [self._step(op, 0, (), [control], results).control] if results else [control]
            else:
                self._op(op, controls, ())
        return last

    def _op(self, op: Operation, controls: Sequence[Port], waits: Sequence[Port]) -> Port:
        """Returns its control result."""
        if _runs_bodies(op):
            return self._caller(op, controls, waits)
        step = self._step(op, len(op.results), self._ports_of(op.operands), controls, waits)
        if self._manner.is_compiled and op.name in ASSERTIONS:
            step.behaviour = lambda _, operands: operands[: len(op.results)]
        else:
            step.prepare = partial(self._planner.behaviour, op)
        step.references = references_of(op, self._planner.order)
        self._ports.update(zip(op.results, step.results, strict=True))
        return step.control

    def _caller(self, op: Operation, controls: Sequence[Port], waits: Sequence[Port]) -> Port:
        captured = [*{value: None for region in op.regions for value in region.captured_values()}]
        selector = self._ports_of(op.operands[: op.name in control_flow.BRANCHES])
        passed = [*map(self._value, control_flow.passed_values(op)), *self._ports_of(captured)]
        if not op.regions and not is_expanded(op, self._planner.context.symbols, self._planner.effects):
            waits = [*waits, *passed]
        gates = [*controls, *passed * (self._may_be_dead and op.info is not GRAPH)]
        start = self._step(op, 1, selector, gates, waits, passed)
        start.references = range(len(selector), start.gate_count)
        wanted: set[int] = set()
        start.prepare = partial(self._planner.caller, op, captured, wanted, self._manner)
        taken = [self._step(op, 1, start.results) for _ in range(len(op.results) + 1)]
        for index, step in enumerate(taken):
            step.prepare = partial(taking, index, wanted)
        self._ports.update(zip(op.results, [(step, 0) for step in taken], strict=False))
        return taken[-1], 0

    def _graph(self, graph: Operation) -> tuple[list[Port], list[Port]]:
        """Its results, and its control results."""
        *nodes, fetch = graph.body.ops()
        self._may_be_dead = any(node.info is not ISLAND for node in nodes)
        self._planner.decides |= self._may_be_dead
        for node in nodes:
            self._island(node) if node.info is ISLAND else self._router(node)
        results = [*map(self._value, data_operands(fetch))]
        controls = self._controls(fetch)
        loops = (
            Loops(self._steps, self._sinks, self._planner.state, self._planner.order)
            if self._may_be_dead
            else None
        )
        # An island that is more than a node runs as a whole, so fetching from it asks for its effects.
        fetched = {value.op for value in fetch.operands}
        acting = [
            self._ports[node.results[-1]]
            for node in nodes
            if node.info is ISLAND
            and (self._manner.runs_all or (node in fetched and not _is_node(node)))
            and self._planner.effects.has_any(node)
        ]
        controls += [port for port in acting if not (loops and loops.is_inside(port[0]))]
        if loops:
            loops.close([*results, *controls])
        return results, controls

    def _controls(self, node: Operation) -> list[Port]:
        return self._ports_of([operand for operand in node.operands if operand.type is CONTROL])

    def _island(self, island: Operation) -> None:
        """In a model each op is a node, so an op of an island runs unless an input of its own is dead."""
        *ops, end = island.body.ops()
        controls = self._controls(island)
        if _is_node(island):
            control = self._op(ops[0], controls, ())
            results = self._ports_of(end.operands)
        else:
            last = self._sequence(ops, controls)
            handed = [self._step(island, 1, [port], controls, last) for port in self._ports_of(end.operands)]
            for step in handed:
                step.references = (0,)
            results = [(step, 0) for step in handed]
            control = self._step(
                island, 0, (), [*controls, *last, *[step.control for step in handed]]
            ).control
        self._ports.update(zip(island.results, [*results, control], strict=True))

    def _router(self, node: Operation) -> None:
        name, controls = node.name.removeprefix("tf_executor."), self._controls(node)
        data, result_count = data_operands(node), len(node.results) - 1
        if node.info is SINK:
            step = self._step(node, 1, self._ports_of(data[1:]), controls)
            step.references = (0,) * is_reference_value(data[1])
            self._sinks[self._ports[data[0]][0]] = step
            return
        if name == "Merge":
            step = self._step(node, 2, waits=[*self._ports_of(data), *controls])
            step.behaviour = partial(_merge, len(data))
        elif name == "ControlTrigger":
            step = self._step(node, 0, waits=controls)
        else:
            step = self._step(node, result_count, self._ports_of(data), controls)
            step.behaviour = _switch if "Switch" in name else hand_on
            step.references = (0,) * (node.info is not SOURCE and is_reference_value(node.results[0]))
        self._ports.update(zip(node.results, [*step.results, step.control], strict=True))


def _switch(task: Task, operands: list[Any]) -> list[Any]:
    count, (value, selector) = task.step.result_count, operands
    demand(not selector.ndim, "its predicate must be a scalar")
    chosen = integer(selector, "predicate")
    chosen = chosen if 0 <= chosen < count else count - 1
    return [value if index == chosen else DEAD for index in range(count)]


def _merge(count: int, task: Task, _: list[Any]) -> list[Any]:
    for index, value in enumerate(task.waited[:count]):
        if value is not DEAD:
            return [value, numpy.array(index, numpy.int32)]
    return [DEAD, DEAD]
