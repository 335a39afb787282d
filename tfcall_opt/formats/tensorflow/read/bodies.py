"""From nodes to operations: a tf_executor.graph with an island for each, or plain ops in order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tfcall_opt.dialects.tf.executor.islands import graph_of, island_around, island_of
from tfcall_opt.dialects.tf.executor.ops import CONTROL, SINK, SOURCE, TOKEN
from tfcall_opt.dialects.tf.executor.pruning import Outline, edges_decide_effects
from tfcall_opt.dialects.tf.types import is_reference, plain_element
from tfcall_opt.formats.tensorflow.definitions import EXECUTOR_OPS
from tfcall_opt.formats.tensorflow.read.stored import SourceNode, Tensor
from tfcall_opt.formats.tensorflow.read.templates import Template, Templates
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.types import I1, I32, TensorType, Type, shapes_compatible


def has_v1_control_flow(nodes: Iterable[SourceNode]) -> bool:
    return any(node.op in EXECUTOR_OPS for node in nodes)


def needs_edges(
    templates: Templates, nodes: Sequence[SourceNode], targets: Sequence[SourceNode], result_count: int
) -> bool:
    awaited, results = {source for node in nodes for source in node.controls}, {*targets}
    outlines = [
        Outline(template.info, bool(template.attrs.symbols), node in awaited, node in results)
        for node, template in zip(nodes, map(templates.of, nodes), strict=True)
        if node in awaited or template.info.effects != "none" or template.attrs.symbols
    ]
    return edges_decide_effects(outlines, result_count)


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
        return outer.append(graph_of(self._block, [*values, *map(self._control, targets)], location)).results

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
            holder = island_around(op, [*map(self._control, node.controls)])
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
            relay = island_of(Block(), [self._fed[node, 0 if node.op else ""]], [], node.location)
            self._controls[node] = self._block.append(relay).results[-1]
        return self._controls[node]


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
