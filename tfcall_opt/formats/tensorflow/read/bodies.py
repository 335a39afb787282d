"""From nodes to operations: a tf_executor.graph with an island for each, or plain ops in order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, GRAPH, ISLAND, SINK, SOURCE, TOKEN, YIELD
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.formats.tensorflow.definitions import EXECUTOR_OPS, plain_element
from tfcall_opt.formats.tensorflow.read.stored import SourceNode, Tensor
from tfcall_opt.formats.tensorflow.read.templates import Template, Templates
from tfcall_opt.ir.attributes import NO_ATTRIBUTES
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.types import I1, I32, TensorType, Type, shapes_compatible


def can_lift(nodes: Iterable[SourceNode]) -> bool:
    return not any(node.op in EXECUTOR_OPS for node in nodes)


def output_indices(templates: Templates, tensor: Tensor, blamed: SourceNode | None = None) -> Sequence[int]:
    node, output = tensor
    if not node.op:
        return (0,)
    template = templates.of(node)
    if isinstance(output, int):
        found = range(len(template.types))[output : output + 1]
    else:
        name, _, index = output.partition(":")
        if name in template.outputs and not index:
            return template.outputs[name]
        start = int(index) if index.isdecimal() and len(index) < 10 else len(template.types)
        found = template.outputs.get(output) or template.outputs.get(name, range(0))[start : start + 1]
    if not found:
        raise (blamed or node).error(f"node '{node.name}', a {node.op}, has no output '{output}'")
    return found


class Body:
    """`fed` stands for some tensors; the others come from the nodes that were added."""

    def __init__(self, templates: Templates, block: Block, fed: Mapping[Tensor, Value]) -> None:
        self._templates = templates
        self._block = block
        self._fed = fed
        self._results: dict[SourceNode, Sequence[Value]] = {}
        self._controls: dict[SourceNode, Value] = {}
        self.ops: dict[SourceNode, Operation] = {}

    def values(self, tensors: Iterable[Tensor], blamed: SourceNode | None = None) -> list[Value]:
        values = []
        for tensor in tensors:
            if tensor in self._fed:
                values.append(self._fed[tensor])
            elif not tensor[0].op:
                values.append(self._fed[tensor[0], ""])
            else:
                indices = output_indices(self._templates, tensor, blamed)
                values += [self._results[tensor[0]][index] for index in indices]
        return values

    def _operands(self, node: SourceNode, template: Template) -> list[Value]:
        operands = self.values(node.data, node)
        given, needed = [plain_element(operand.type) for operand in operands], template.inputs
        if needed is not None and given != needed:
            takes, gets = (", ".join(map(str, elements)) for elements in (needed, given))
            raise node.error(f"this {node.op} takes ({takes:.200}), but its inputs are ({gets:.200})")
        return operands

    def add_in_order(self, nodes: Iterable[SourceNode]) -> None:
        """Their order honours every control edge."""
        for node in nodes:
            template = self._templates.of(node)
            operands = self._operands(node, template)
            op = Operation(template.info, operands, template.types, template.attrs, node.location)
            self.ops[node], self._results[node] = self._block.insert(op, None), op.results

    def add_graph(
        self,
        nodes: Sequence[SourceNode],
        fetches: Sequence[Tensor],
        targets: Sequence[SourceNode],
        location: Location,
    ) -> list[Value]:
        """The values of `fetches`."""
        outer, self._block = self._block, Block()
        for node in nodes:
            self._add_node(node, self._templates.of(node))
        for node in nodes:
            if self.ops[node].info is SOURCE:
                self._close_loop(node, self.ops[node])
        values = self.values(fetches)
        self._block.append(Operation(FETCH, [*values, *map(self._control, targets)], location=location))
        types = [value.type for value in values]
        return outer.append(
            Operation(GRAPH, (), types, NO_ATTRIBUTES, location, (Region(self._block),))
        ).results

    def _add_node(self, node: SourceNode, template: Template) -> None:
        info, attrs, location = template.info, template.attrs, node.location
        if info is SOURCE:
            op = holder = Operation(info, (), [*template.types, TOKEN, CONTROL], attrs, location)
        elif node.op in EXECUTOR_OPS:
            data = self._operands(node, template)
            types = [*_executor_types(template, data), CONTROL]
            op = holder = Operation(info, [*data, *map(self._control, node.controls)], types, attrs, location)
        else:
            op = Operation(info, self._operands(node, template), template.types, attrs, location)
            holder = _island(op, op.results, [*map(self._control, node.controls)], location)
        self._block.insert(holder, None)
        self.ops[node], self._results[node], self._controls[node] = op, holder.results, holder.results[-1]

    def _close_loop(self, node: SourceNode, source: Operation) -> None:
        [value] = self._operands(node, self._templates.of(node))
        operands = [source.results[1], value, *map(self._control, node.controls)]
        self._block.append(Operation(SINK, operands, (), source.attrs, node.location))
        source.result.type = value.type

    def _control(self, node: SourceNode) -> Value:
        """An argument has no control token, so an island that only hands it on lends it one."""
        if node not in self._controls:
            relay = _island(None, [self._fed[node, 0 if node.op else ""]], [], node.location)
            self._controls[node] = self._block.append(relay).results[-1]
        return self._controls[node]


def _island(
    op: Operation | None, values: list[Value], controls: list[Value], location: Location
) -> Operation:
    block = Block()
    if op:
        block.insert(op, None)
    block.insert(Operation(YIELD, values, (), NO_ATTRIBUTES, location), None)
    types = [*[value.type for value in values], CONTROL]
    return Operation(ISLAND, controls, types, NO_ATTRIBUTES, location, (Region(block),))


def _executor_types(template: Template, data: list[Value]) -> list[Type]:
    name = template.info.name
    if name == "tf_executor.LoopCond":
        return [TensorType((), I1)]
    if name == "tf_executor.Merge":
        stated = template.types[0]
        fits = all(shapes_compatible(stated.shape, value.type.shape) for value in data)
        return [stated if fits else TensorType(None, stated.element), TensorType((), I32)]
    return [_forwarded(data[0].type, type) for type in template.types]


def _forwarded(source: Type, stated: TensorType) -> Type:
    assert isinstance(source, TensorType)
    # TensorFlow 1's freezing leaves a RefSwitch on what is now a constant: that forwards a plain value.
    is_read = is_reference(source.element) and not is_reference(stated.element)
    return TensorType(source.shape, stated.element) if is_read else source
