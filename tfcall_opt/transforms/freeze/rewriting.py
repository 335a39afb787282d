"""Replacing a family of variables by constants.

Either each read gets a constant of its own and the handles go, or the value travels where the handle did.
The first gives other passes more to fold. The second stores a weight once however many places read it, and
serves where the handle is picked at run time or decides whether a branch of a v1 graph is live. It also
keeps the weights of a recurrent layer where tf2onnx looks for them.
"""

from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.tf.ops import CONST, accepts_any_shape, build_constant
from tfcall_opt.dialects.tf.patterns.readers import is_cell_weight
from tfcall_opt.dialects.tf.state.handles import Use
from tfcall_opt.dialects.tf.state.variables import Family, Variable
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I1, TensorType, Type
from tfcall_opt.transforms.freeze.carriers import Carriers
from tfcall_opt.transforms.freeze.initial_values import held_type
from tfcall_opt.transforms.freeze.reads import holding_island, read_value

# Travels in place of a handle that nothing reads.
_NOTHING = DenseAttr.of(TensorType((), I1), [0])


def common_type(values: list[Attribute]) -> TensorType | None:
    types = [*dict.fromkeys(map(held_type, values))]
    if len({type.element for type in types}) > 1:
        return None
    return types[0] if len(types) == 1 else TensorType(None, types[0].element)


def _is_small(value: Attribute) -> bool:
    return (
        isinstance(value.content, bytes) if isinstance(value, DenseAttr) else held_type(value).size in (0, 1)
    )


class FamilyRewriter:
    """Call `freeze` for each family, and then `finish`. With `shares` off, every read gets a constant."""

    def __init__(self, symbols: SymbolTables, *, shares: bool = True) -> None:
        self._symbols = symbols
        self._shares = shares
        self._carriers = Carriers()
        self._has_v1_flow: dict[Operation, bool] = {}
        self._global_tensors: list[Operation] = []

    def freeze(self, family: Family, values: Mapping[Variable, Attribute]) -> None:
        """A family without reads needs no values."""
        for variable in family.variables:
            for assignment in variable.assignments:
                assignment.replace_with(assignment.operands[: len(assignment.results)])
            if variable.global_tensor:
                self._global_tensors.append(variable.global_tensor)
        handles = [handle for handle in family.handles if handle.block is not None]
        if not family.reads:
            values = dict.fromkeys(family.variables, _NOTHING)
        if self._must_travel(family, handles, values):
            self._pass_values(family, handles, values)
            return
        self._make_constants(family.variables[0], family.reads, values[family.variables[0]])
        for handle in handles:
            self._carriers.drop(handle)

    def finish(self) -> None:
        self._carriers.apply()
        for global_tensor in self._global_tensors:
            if table := self._symbols.around(global_tensor):
                table.erase(global_tensor)

    def _must_travel(
        self, family: Family, handles: list[Value], values: Mapping[Variable, Attribute]
    ) -> bool:
        places = {op.block for op, _ in family.reads}
        if any(map(self._is_in_v1_graph, places | {handle.block for handle in handles})):
            return True
        if not family.reads:
            return False
        if any(is_cell_weight(result) for read, _ in family.reads for result in read.results):
            return True
        value, *others = {values[variable] for variable in family.variables}
        is_repeated = self._shares and len(places) > 1 and not _is_small(value)
        return bool(others) or is_repeated or not is_resource(handles[0].type)

    def _is_in_v1_graph(self, block: Block | None) -> bool:
        owner = block.region.op if block and block.region else None
        for op in (owner, *owner.ancestors()) if owner else ():
            if op.info is GRAPH:
                if op not in self._has_v1_flow:
                    self._has_v1_flow[op] = v1_control_flow(op) is not None
                if self._has_v1_flow[op]:
                    return True
        return False

    def _make_constants(self, variable: Variable, reads: list[Use], value: Attribute) -> None:
        by_place: dict[object, list[Use]] = {}
        for use in reads:
            by_place.setdefault(use[0].block if self._shares else use, []).append(use)
        for uses in by_place.values():
            first = uses[0][0]
            type: Type = held_type(value)
            if len(uses) > 1:
                assert first.block and first.block.first
                first = first.block.first
            elif first.name == "tf.ReadVariableOp" and not all(map(accepts_any_shape, first.result.users())):
                type = first.result.type
            build = Builder.before(first)
            # A constant is named after its variable, unless it takes the place of a node.
            is_named = self._shares and not holding_island(first)
            constant = build_constant(build.at(variable.location) if is_named else build, value, type)
            for use in uses:
                read_value(use, constant)

    def _pass_values(
        self, family: Family, handles: list[Value], values: Mapping[Variable, Attribute]
    ) -> None:
        held = common_type([values[variable] for variable in family.variables])
        assert held is not None
        sources = {source: variable for variable in family.variables for source in variable.sources}
        for handle in handles:
            if handle in sources:
                handle = self._replace_source(handle, values[sources[handle]], held)
            if handle.block is not None:
                self._carriers.retype(handle, held)
        for op, index in family.reads:
            if op.block is not None:
                read_value((op, index), op.operands[index])

    def _replace_source(self, source: Value, value: Attribute, held: TensorType) -> Value:
        if isinstance(source, BlockArgument):
            build = Builder(source.owner, source.owner.first, source.location)
        else:
            assert source.op is not None
            build = Builder.before(source.op)
        constant = build.create(CONST, (), [held], {"value": value})
        source.replace_uses(constant.result)
        parent = constant.parent
        if not constant.is_used() and parent and parent.info.is_function:
            constant.erase()
        if source.op:
            source.op.erase()
        else:
            self._carriers.drop(source)
        return constant.result
