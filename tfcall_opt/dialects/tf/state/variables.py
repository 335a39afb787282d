"""A module's variables: which values are their handles, and which ops read and write them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tfcall_opt.analysis.sealing import sealed_names
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.saved_model import (
    BOUND_INPUT,
    GLOBAL_TENSOR,
)
from tfcall_opt.dialects.tf.signatures import initializers_of
from tfcall_opt.dialects.tf.state.effects import own_effects
from tfcall_opt.dialects.tf.state.handles import REFERENCE_ASSIGNMENTS, Routes, Use, is_handle
from tfcall_opt.dialects.tf.state.owners import ANONYMOUS_NAME as ANONYMOUS_NAME
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables, has_body, symbol_name
from tfcall_opt.ir.verbatim import is_kept_as_text, words_in

VARIABLE_OPS = {"tf.VarHandleOp", "tf.VariableV2", "tf.Variable"}
ASSIGNMENTS = {
    "tf.AssignVariableOp",
    "tf.AssignAddVariableOp",
    "tf.AssignSubVariableOp",
    *REFERENCE_ASSIGNMENTS,
}
# The ops that only look at a variable, and could look at its value as well.
READERS = {
    *("tf.ReadVariableOp", "tf.ResourceGather", "tf.ResourceGatherNd"),
    *("tf.VariableShape", "tf.VarIsInitializedOp", "tf.IsVariableInitialized", "tf.DisableCopyOnRead"),
}


class Write(NamedTuple):
    op: Operation
    # Otherwise the op only gets the handle, and nothing says what becomes of it.
    is_certain: bool


class Variable:
    def __init__(self, name: str, location: Location, global_tensor: Operation | None = None) -> None:
        self.name = name
        self.location = location
        self.global_tensor = global_tensor
        # The handles that name it: results of variable ops, or bound arguments.
        self.sources: list[Value] = []
        # What the initializers do to it, outside any branch, loop or call.
        self.assignments: list[Operation] = []
        # The first op besides those that may write it.
        self.write: Write | None = None


class Family:
    """Variables whose handles may meet in one value, with all those values. Most have one member."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.handles: list[Value] = []
        self.reads: list[Use] = []
        self.writes: list[Use] = []
        # A handle of the family that may also be one of unknown origin.
        self.mixed: Value | None = None


class Variables:
    """The analysis. It takes time in proportion to the module, and reads no weights."""

    def __init__(self, module: Operation, symbols: SymbolTables) -> None:
        ops = module.walk()[1:]
        self.routes = Routes(ops, symbols)
        self.initializers = [
            f for f in initializers_of(module, symbols) if has_body(f) and len(f.regions[0].blocks) == 1
        ]
        self._by_key: dict[object, Variable] = {}
        self._by_source: dict[Value, Variable] = {}
        for op in ops:
            self._find_sources(op, symbols)
        self.variables = [*self._by_key.values()]
        self._find_hidden_users(ops)
        self.families = self._families(self._reached())
        writes = [use for family in self.families for use in family.writes]
        for variable, use in self.reaching(sorted(writes, key=_surely_writes, reverse=True)).items():
            variable.write = variable.write or Write(use[0], _surely_writes(use))

    def variable_of(self, handle: Value) -> Variable | None:
        """The variable that a value stands for, if it takes no branch, loop or call to tell."""
        while (op := handle.op) and (op.name in ALIASES or op.name in REFERENCE_ASSIGNMENTS):
            if not is_handle(handle.type) or handle.index >= len(op.operands):
                return None
            handle = op.operands[handle.index]
        return self._by_source.get(handle)

    def reaching(self, uses: Iterable[Use]) -> dict[Variable, Use]:
        """The variables whose handles may arrive at one of these uses, each with the first such use."""
        found: dict[Variable, Use] = {}
        seen: set[Value] = set()
        for use in uses:
            pending = [use]
            while pending:
                op, index = pending.pop()
                if (handle := op.operands[index]) not in seen:
                    seen.add(handle)
                    pending += self.routes.feeders.get(handle, ())
                    if variable := self._by_source.get(handle):
                        found.setdefault(variable, use)
        return found

    def _find_sources(self, op: Operation, symbols: SymbolTables) -> None:
        if op.info is GLOBAL_TENSOR:
            self._global(op)
        elif op.name in VARIABLE_OPS and len(op.results) == 1:
            name = op.attribute("shared_name", "")
            key = (
                op
                if name == ANONYMOUS_NAME
                else (op.name == "tf.VarHandleOp", op.attribute("container", ""), name)
            )
            self._add(self._by_key.setdefault(key, Variable(name, op.location)), op.result)
        elif has_body(op) and op.attrs.symbols:
            for argument, attrs in zip(op.body.arguments, argument_attributes(op), strict=True):
                reference = attrs.get(BOUND_INPUT)
                bound = symbols.resolve(op, reference) if isinstance(reference, SymbolRefAttr) else None
                if bound and bound.info is GLOBAL_TENSOR:
                    self._add(self._global(bound), argument)

    def _global(self, op: Operation) -> Variable:
        return self._by_key.setdefault(op, Variable(symbol_name(op) or "", op.location, op))

    def _add(self, variable: Variable, source: Value) -> None:
        variable.sources.append(source)
        self._by_source[source] = variable
        if source.op and not is_handle(source.type):
            variable.write = Write(source.op, False)

    def _find_hidden_users(self, ops: list[Operation]) -> None:
        """Those that get at a variable by its name, in a way that cannot be followed."""
        by_name: dict[str | None, Operation] = {}
        for op in ops:
            if op.name == "tf._VarHandlesOp":
                by_name.update(dict.fromkeys(op.attribute("shared_names", ()), op))
            elif is_kept_as_text(op) and VARIABLE_OPS.intersection(words_in(op)):
                by_name[None] = op
            elif op.info.is_function and not has_body(op):
                by_name.update(dict.fromkeys(sealed_names(op), op))
            elif has_body(op):
                names = [attrs.get("tf.resource_name") for attrs in argument_attributes(op)]
                by_name.update({name.value: op for name in names if isinstance(name, StringAttr)})
        for variable in self.variables:
            if variable.global_tensor:
                users = self.routes.users.get(variable.global_tensor, ())
                user = next((user for user in users if not has_body(user)), None)
            else:
                user = by_name.get(variable.name) or by_name.get(None)
            if user:
                variable.write = Write(user, False)

    def _reached(self) -> set[Value]:
        pending, reached = [*self._by_source], {*self._by_source}
        while pending:
            for use in pending.pop().uses:
                fresh = {*self.routes.targets.get(use, ())} - reached
                reached |= fresh
                pending += fresh
        return reached

    def _families(self, reached: set[Value]) -> list[Family]:
        families: list[Family] = []
        seen: set[Variable | Value] = set()
        for first in self.variables:
            if first in seen:
                continue
            families.append(family := Family())
            seen.add(first)
            members: list[Variable | Value] = [first]
            for member in members:
                if isinstance(member, Variable):
                    family.variables.append(member)
                for other in (
                    member.sources if isinstance(member, Variable) else self._visit(member, family, reached)
                ):
                    if other not in seen:
                        seen.add(other)
                        members.append(other)
        return families

    def _visit(self, handle: Value, family: Family, reached: set[Value]) -> list[Variable | Value]:
        """Record a handle and its uses. Returns its neighbours."""
        family.handles.append(handle)
        fed = [op.operands[index] for op, index in self.routes.feeders.get(handle, ())]
        neighbours: list[Variable | Value] = [value for value in fed if value in reached]
        variable = self._by_source.get(handle)
        if len(neighbours) < len(fed) or (handle in self.routes.foreign and not variable):
            family.mixed = family.mixed or handle
        for use in handle.uses:
            neighbours += self.routes.targets.get(use, ())
            self._classify(use, handle, family)
        return [variable, *neighbours] if variable else neighbours

    def _classify(self, use: Use, handle: Value, family: Family) -> None:
        op, index = use
        if op.name in ASSIGNMENTS and index == 0:
            variable = self.variable_of(handle) if op.parent in self.initializers else None
            if variable and len(op.operands) == 2:
                variable.assignments.append(op)
            else:
                family.writes.append(use)
        elif use not in self.routes.targets or use in self.routes.leaks:
            is_read = _is_reader(op, index) or (not is_resource(handle.type) and _dereferences(op, index))
            (family.reads if is_read else family.writes).append(use)


def _is_reader(op: Operation, index: int) -> bool:
    return op.name in READERS and index == 0 and op.attribute("batch_dims", 0) >= 0


def _dereferences(op: Operation, index: int) -> bool:
    """TensorFlow reads a reference variable for every input that is not declared to take a reference."""
    definition = definition_of(op.info)
    if definition is None:
        if op.name == "func.return":
            return op.block is not None and op.block.region is not None and len(op.block.region.blocks) == 1
        return op.info.registered and op.info.dialect in ("tf", "tf_executor")
    if any(argument.is_list for argument in definition.inputs) or index >= len(definition.inputs):
        return not any(argument.is_ref for argument in definition.inputs)
    return not definition.inputs[index].is_ref


def _surely_writes(use: Use) -> bool:
    op, index = use
    return op.info.dialect == "tf" and not op.attrs.symbols and index in own_effects(op).writes
