"""Turning v1 conditionals and loops into tf.If, tf.Case and tf.While."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.analysis.effects import function_effects, is_removable
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import ISLAND, data_operands
from tfcall_opt.dialects.tf.ops import build_cast, build_constant, tf
from tfcall_opt.dialects.tf.state.aliases import separate_states
from tfcall_opt.dialects.upstream.func.editing import outline, replace_in
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import FALSE, TRUE, UNIT, ArrayAttr, IntegerAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import has_body, reference_to, symbol_name
from tfcall_opt.ir.types import I32, TensorType, Type
from tfcall_opt.transforms.lifting import fetches_nothing, prune_graphs
from tfcall_opt.transforms.v1_graphs.gates import split_graph
from tfcall_opt.transforms.v1_graphs.nesting import Conditional, Loop, Step, arrange
from tfcall_opt.transforms.v1_graphs.nodes import MERGE
from tfcall_opt.transforms.v1_graphs.scopes import UnstructuredError

_INDEX = TensorType((), I32)


class Functionalized(NamedTuple):
    # How many branches and loops were made.
    made: int
    # For each graph that stays, why.
    remarks: list[Diagnostic]


def functionalize(module: Operation, context: Context) -> Functionalized:
    """Replace each graph with v1 control flow by plain ops. Of one that is in doubt, a part may stay."""
    made, remarks = 0, list[Diagnostic]()
    if any(map(v1_control_flow, module.find("tf_executor.graph"))):
        prune_graphs(module, context)
        for function in filter(has_body, functions_in(module)):
            builder = _Builder(function, context)
            for graph in _v1_graphs(function):
                if builder.replace(graph):
                    split_graph(graph)
            remarks += filter(None, map(builder.replace, _v1_graphs(function)))
            made += builder.made
        context.forget_analyses()
    return Functionalized(made, remarks)


def _v1_graphs(function: Operation) -> list[Operation]:
    graphs = [] if fetches_nothing(function) else function.find("tf_executor.graph")
    return [*filter(v1_control_flow, reversed(graphs))]


class _Builder:
    """Copies the ops of nodes. A node that is in several places is copied again before each use."""

    def __init__(self, function: Operation, context: Context) -> None:
        self._function = function
        self._context = context
        self._values: dict[Value, Value] = {}
        self.made = 0

    def replace(self, graph: Operation) -> Diagnostic | None:
        """Or else says why not."""
        try:
            steps = arrange(graph, self._context)
        except UnstructuredError as error:
            message = f"v1 control flow stays in @{symbol_name(self._function)}: {error}"
            return Diagnostic("remark", message, error.node.location)
        block = Block()
        self._add(steps, block)
        fetched = data_operands(graph.body.terminator)
        results = [self._as(value, value.type, block, graph.location) for value in fetched]
        end = Builder(block, None, graph.location).create(RETURN, results)
        separate_states(block.ops())
        results = [*end.operands]
        end.erase()
        for op in block.ops():
            op.insert_before(graph)
        graph.replace_with(results)
        return None

    def _copy_of(self, value: Value) -> Value:
        return self._values.get(value, value)

    def _as(self, value: Value, type: Type, block: Block, location: Location) -> Value:
        copy = self._copy_of(value)
        return copy if copy.type is type else build_cast(Builder(block, None, location), copy, type)

    def _add(self, steps: Sequence[Step], block: Block) -> None:
        for step in steps:
            if isinstance(step, Conditional):
                self._add_conditional(step, block)
            elif isinstance(step, Loop):
                self._add_loop(step, block)
            elif step.info is ISLAND:
                *ops, end = step.body.ops()
                for op in ops:
                    block.append(clone_op(op, self._values))
                self._values.update(zip(step.results, map(self._copy_of, end.operands), strict=False))
            else:
                # A Switch, or a Merge of one value.
                self._values.update(dict.fromkeys(step.results[:-1], self._copy_of(step.operands[0])))
                if step.info is MERGE and step.results[1].uses:
                    self._values[step.results[1]] = _index(0, block, step.location)

    def _add_conditional(self, conditional: Conditional, block: Block) -> None:
        switch, merges = conditional.switch, conditional.merges
        location = next(iter(merges), switch).location
        selector = self._copy_of(switch.operands[1])
        given = [result for merge in merges for result in merge.results[:2] if result.uses]
        bodies = []
        for side, steps in enumerate(conditional.sides):
            self._add(steps, body := Block())
            values = []
            for merge, positions in merges.items():
                values += [self._copy_of(merge.operands[positions[side]])] if merge.result.uses else []
                values += [_index(positions[side], body, location)] if merge.results[1].uses else []
            bodies.append(self._finished(body, values, location))
        captured = _captured(bodies)
        if switch.name == "tf_executor.Switch":
            name, functions = "If", self._outline(bodies[::-1], captured, ["then", "else"], location)
            then_branch, else_branch = map(reference_to, functions)
            attrs: dict[str, Attribute] = {"then_branch": then_branch, "else_branch": else_branch}
        else:
            name, functions = "Case", self._outline(bodies, captured, ["case"] * len(bodies), location)
            attrs = {"branches": ArrayAttr(tuple(map(reference_to, functions)))}
        build, types = Builder(block, None, location), [value.type for value in given]
        op = self._create(build, name, [selector, *captured], types, functions, attrs)
        self._values.update(zip(given, op.results, strict=True))

    def _add_loop(self, loop: Loop, block: Block) -> None:
        location = loop.verdict.location
        starts = [self._copy_of(variable.enter.operands[0]) for variable in loop.variables]
        self._values.update({enter.result: self._copy_of(enter.operands[0]) for enter in loop.invariants})
        condition = self._round(loop, loop.condition)
        condition_region = self._finished(condition, [self._copy_of(loop.verdict.operands[0])], location)
        body = self._round(loop, loop.body)
        following = [
            self._as(v.sink.operands[1], v.merge.result.type, body, location) for v in loop.variables
        ]
        bodies = [condition_region, self._finished(body, following, location)]
        captured = _captured(bodies)
        body.terminator.set_operands([*body.terminator.operands, *captured])
        functions = self._outline(bodies, captured, ["cond", "body"], location)
        attrs: dict[str, Attribute] = {
            "cond": reference_to(functions[0]),
            "body": reference_to(functions[1]),
            "parallel_iterations": IntegerAttr(loop.variables[0].enter.attribute("parallel_iterations", 10)),
            # Nothing keeps the shape of a v1 loop's variable from changing.
            "shape_invariant": UNIT,
        }
        build = Builder(block, None, location)
        op = self._create(build, "While", [*starts, *captured], body.argument_types, functions, attrs)
        self._values.update({exit.result: op.results[index] for exit, index in loop.exits.items()})

    def _round(self, loop: Loop, steps: Sequence[Step]) -> Block:
        block = Block()
        for merge, _, _ in loop.variables:
            self._values[merge.result] = block.add_argument(merge.result.type, merge.location)
        self._add(steps, block)
        return block

    def _finished(self, body: Block, results: Sequence[Value], location: Location) -> Region:
        """Without its pivots, and with constants of its own."""
        Builder(body, None, location).create(RETURN, results)
        separate_states(body.ops())
        for op in reversed(body):
            if not op.is_used() and (op.name == "tf.NoOp" or is_removable(op, self._context)):
                op.erase()
            else:
                # The nodes that it names are in another function now.
                op.attrs = op.attrs.without("_class")
        region = Region(body)
        constants = [v.op for v in region.captured_values() if v.op is not None and v.op.info.is_constant]
        replace_in(region, {op.result: body.insert(clone_op(op), body.first).result for op in constants})
        return region

    def _outline(
        self, bodies: Sequence[Region], captured: Sequence[Value], roles: Sequence[str], location: Location
    ) -> list[Operation]:
        table, stem = self._context.symbols.around(self._function), symbol_name(self._function)
        assert table is not None
        functions = [
            outline(body, captured, f"{stem}_{role}", location)
            for body, role in zip(bodies, roles, strict=True)
        ]
        for function in functions:
            table.insert(function)
        return functions

    def _create(
        self,
        build: Builder,
        name: str,
        operands: Sequence[Value],
        types: Sequence[Type],
        functions: Sequence[Operation],
        attrs: Mapping[str, Attribute],
    ) -> Operation:
        self.made += 1
        is_stateless = all(function_effects(function, self._context).is_pure for function in functions)
        return build.create(
            tf.op(name), operands, types, {**attrs, "is_stateless": TRUE if is_stateless else FALSE}
        )


def _captured(bodies: Sequence[Region]) -> list[Value]:
    return [*dict.fromkeys([value for body in bodies for value in body.captured_values()])]


def _index(index: int, block: Block, location: Location) -> Value:
    return build_constant(Builder(block, None, location), DenseAttr.of(_INDEX, [index]), _INDEX)
