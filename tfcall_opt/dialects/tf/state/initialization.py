"""What the initializers do: which assignment each read sees, and which steps a piece of state needs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.dialects.tf.state.handles import REFERENCE_ASSIGNMENTS, Use, is_handle
from tfcall_opt.dialects.tf.state.owners import StateName, owns_state, state_name
from tfcall_opt.dialects.tf.state.variables import Variable, Variables
from tfcall_opt.dialects.tf.traits import ALIASES, IDENTITIES
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value

_OVERWRITES = ("tf.AssignVariableOp", "tf.Assign")
# A variable, table or queue: its name, or the one op that stands for it.
State = StateName | Operation


class Access(NamedTuple):
    """A step reads or assigns a variable, which is its operand of that number."""

    op: Operation
    operand: int
    variable: Variable
    is_assignment: bool
    # The last step before it that assigned the variable.
    earlier: Operation | None


class Initialization:
    """Steps through the initializers once, and changes nothing. It does not look inside branches or calls."""

    def __init__(self, analysis: Variables, context: Context) -> None:
        self._context = context
        self.steps = [op for function in analysis.initializers for op in function.body.ops()[:-1]]
        self._times = _first_times(self.steps, context)
        families = analysis.families
        writes = [use for family in families for use in family.writes if self._time(use[0]) is not None]
        # The variables that may change in ways that `accesses` does not show. Their reads are not in it.
        self.unsure = {*analysis.reaching(writes), *filter(_is_ambiguous, analysis.variables)}
        self.accesses: list[Access] = []
        self._last: dict[Variable, Operation] = {}
        reads = {use for family in families for use in family.reads}
        assigned = {op: variable for variable in analysis.variables for op in variable.assignments}
        for op in self.steps:
            for index, operand in enumerate(op.operands):
                variable = analysis.variable_of(operand) if (op, index) in reads else None
                if variable and variable not in self.unsure:
                    self.accesses.append(Access(op, index, variable, False, self._last.get(variable)))
            if variable := assigned.get(op):
                self.accesses.append(Access(op, 0, variable, True, self._last.get(variable)))
                self._last[variable] = op
        # For each read of a variable that was assigned whole, that assignment.
        self.seen = {
            (read.op, read.operand): read.earlier
            for read in self.accesses
            if not read.is_assignment and read.earlier and read.earlier.name in _OVERWRITES
        }

    def is_read_early(self, use: Use, variables: Iterable[Variable]) -> bool:
        """Whether an initializer may get here before the variables have their final values."""
        time = self._time(use[0])
        lasts = [self._last[variable] for variable in variables if variable in self._last]
        return time is not None and any(time <= self._times[last] for last in lasts)

    def origin(self, op: Operation, index: int) -> Value:
        """Where an operand of a step comes from, before the variables and identities that it went through."""
        while True:
            value = op.operands[index]
            source = value.op
            if not is_resource(value.type) and (op, index) in self.seen:
                op, index = self.seen[op, index], 1
            elif source and source.name == "tf.ReadVariableOp" and (source, 0) in self.seen:
                op, index = self.seen[source, 0], 1
            elif source and source.name in IDENTITIES:
                op, index = source, value.index
            else:
                return value

    def final_origin(self, variable: Variable) -> Value | None:
        """The `origin` of what a variable holds in the end, if that was assigned whole."""
        last = None if variable in self.unsure else self._last.get(variable)
        return self.origin(last, 1) if last and last.name in _OVERWRITES else None

    def steps_for(self, wanted: Iterable[State]) -> list[Operation]:
        """All steps but those that only serve other state, in order."""
        states, kept, needed = {*wanted}, [], set[Operation | None]()
        for step in reversed(self.steps):
            if step in needed or self._may_affect(step, states):
                kept.append(step)
                for op in step.walk():
                    needed.update([operand.op for operand in op.operands])
                    states.update(filter(None, [state_of(op), *map(state_behind, op.operands)]))
        return kept[::-1]

    def _may_affect(self, step: Operation, states: set[State]) -> bool:
        effects = effects_of(step, self._context)
        if not effects.may_write or (step.results and not any(is_handle(v.type) for v in step.operands)):
            # What gives results and gets no handle is there for those results, unless it runs other ops.
            return effects.may_write and (effects.is_unknown or bool(step.regions or step.attrs.symbols))
        written = [state_behind(step.operands[index]) if index >= 0 else None for index in effects.writes]
        return effects.is_unknown or any(state is None or state in states for state in written)

    def _time(self, op: Operation) -> int | None:
        return next((self._times[outer] for outer in (op, *op.ancestors()) if outer in self._times), None)


def state_of(op: Operation) -> State | None:
    """What an op stands for, if it is a variable, table or queue."""
    kind = op.name.removeprefix("tf.")
    return (state_name(kind, op.attrs) or op) if owns_state(kind) else None


def state_behind(handle: Value) -> State | None:
    """The same for a handle, if it takes no branch, loop or call to tell."""
    while (op := handle.op) and is_handle(handle.type):
        if op.name not in ALIASES and op.name not in REFERENCE_ASSIGNMENTS:
            return state_of(op)
        handle = op.operands[handle.index]
    return None


def _is_ambiguous(variable: Variable) -> bool:
    """Whether its handles may be to several variables: they have no name, or are on different devices."""
    devices = {device_of(source.op) for source in variable.sources if source.op} - {""}
    return (
        not variable.name
        or len(devices) > 1
        or (variable.write is not None and not variable.write.is_certain)
    )


def _first_times(steps: list[Operation], context: Context) -> dict[Operation, int]:
    """For each step its index, and for each function the first step that may run it."""
    times = {op: time for time, op in enumerate(steps)}
    for time, step in enumerate(steps):
        pending = [step] if step.regions or step.attrs.symbols else []
        while pending:
            for user in pending.pop().walk():
                for symbol in named_symbols(user, context.symbols) if user.attrs.symbols else ():
                    if symbol not in times:
                        times[symbol] = time
                        pending.append(symbol)
    return times
