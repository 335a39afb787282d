"""A converted module as ONNX's messages, checked, with its large weights listed beside them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.dialects.onnx.library import (
    Message,
    library,
    node_message,
    schema_of,
    tensor_message,
    type_message,
)
from tfcall_opt.dialects.onnx.ops import (
    CONSTANT,
    NAME,
    NO_VALUE,
    SIZE_NAMES,
    SUBGRAPHS,
    operator_of,
    opset_of,
)
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import MAX_INLINE_BYTES, DenseAttr, ElementsAttr, element_bytes
from tfcall_opt.ir.location_attributes import CallSiteLoc, FusedLoc, LocationAttr, NameLoc
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.spelling import to_bytes
from tfcall_opt.ir.symbols import has_body, symbol_name
from tfcall_opt.version import __version__


class Model(NamedTuple):
    message: Message
    weights: dict[str, DenseAttr]


def byte_count(weight: DenseAttr) -> int:
    return (weight.type.size or 0) * element_bytes(weight.type.element)


def model_of(module: Operation) -> Model:
    functions, opset, onnx = [*filter(has_body, module.body)], opset_of(module), library()
    if opset is None or len(functions) != 1 or len(functions[0].regions[0].blocks) != 1:
        raise OptError(
            "an ONNX model needs a converted module, with one function of one block", module.location
        )
    model = onnx.ModelProto(producer_name="tfcall-opt", producer_version=__version__)
    writer = _Graphs(model.graph, opset)
    writer.main(functions[0])
    model.opset_import.extend([onnx.helper.make_opsetid(*each) for each in writer.domains.items()])
    model.ir_version = onnx.helper.find_min_ir_version_for(model.opset_import)
    _check(model, writer.weights, functions[0])
    return Model(model, writer.weights)


def _check(model: Message, weights: dict[str, DenseAttr], function: Operation) -> None:
    """The weights stand in as inputs. Inference also finds outputs that have a size of an input."""
    onnx, graph = library(), model.graph
    count, named = len(graph.input), {size.dim_param for end in graph.input for size in _sizes(end)} - {""}
    guesses = [size.dim_param for end in graph.output for size in _sizes(end)]
    for size in [size for end in graph.output for size in _sizes(end) if size.dim_param not in {"", *named}]:
        size.ClearField("dim_param")
    for name, weight in weights.items():
        graph.input.add(name=name, type=type_message(weight.type))
    try:
        if all(end.type.tensor_type.HasField("shape") for end in (*graph.input, *graph.output)):
            onnx.checker.check_model(model)
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise OptError(
            f"ONNX's checker refuses the result: {' '.join(str(error).split())}", function.location
        ) from None
    del graph.input[count:]
    sizes = [
        (size, other.dim_param, f"{end.name}_{axis}")
        for end, found in zip(graph.output, inferred.output, strict=True)
        for axis, (size, other) in enumerate(zip(_sizes(end), _sizes(found), strict=False))
    ]
    better = {guess: name for guess, (_, name, _) in zip(guesses, sizes, strict=True) if name in named}
    for guess, (size, name, own) in zip(guesses, sizes, strict=True):
        if not size.HasField("dim_value"):
            size.dim_param = name if name in named else better.get(guess, guess) if guess else own


def _sizes(end: Message) -> Sequence[Message]:
    sizes: Sequence[Message] = end.type.tensor_type.shape.dim
    return sizes


class _Graphs:
    def __init__(self, graph: Message, opset: int) -> None:
        self._main = graph
        self._opset = opset
        self._names: dict[Value, str] = {}
        self._taken: Counter[str] = Counter()
        self.domains = {"": opset}
        self.weights: dict[str, DenseAttr] = {}

    def main(self, function: Operation) -> None:
        inputs, outputs = argument_attributes(function), result_attributes(function)
        self._taken.update([_stated(attrs) for attrs in (*inputs, *outputs)])
        self._graph(
            self._main, _text(symbol_name(function) or "main"), function, function.body, inputs, outputs
        )

    def _fresh(self, name: str) -> str:
        candidate = name
        while self._taken[candidate]:
            self._taken[name] += 1
            candidate = f"{name}_{self._taken[name] - 1}"
        self._taken[candidate] += 1
        return candidate

    def _graph(
        self,
        graph: Message,
        name: str,
        holder: Operation,
        block: Block,
        inputs: Sequence[DictAttr],
        outputs: Sequence[DictAttr],
    ) -> None:
        graph.name = name
        for argument, attrs in zip(block.arguments, inputs, strict=True):
            self._names[argument] = _stated(attrs) or self._fresh(f"{name}/input")
            _declare(graph.input, self._names[argument], argument, attrs, holder)
        given = block.terminator.operands
        for value, attrs in zip(given, outputs, strict=True):
            if _is_made_in(value, block) and _stated(attrs):
                self._names.setdefault(value, _stated(attrs))
        for op in block.ops()[:-1]:
            try:
                self._node(graph, op, {*given})
            except ValueError as error:
                raise op.error(f"cannot be written to ONNX: {error}") from None
        seen: set[Value] = set()
        for value, attrs in zip(given, outputs, strict=True):
            own = self._names.get(value) if _is_made_in(value, block) and value not in seen else None
            output = _stated(attrs) or own or self._fresh(f"{name}/output")
            if output != self._names.get(value):
                self._hand_on(graph, value, output)
            _declare(graph.output, output, value, attrs, holder)
            seen.add(value)

    def _hand_on(self, graph: Message, value: Value, output: str) -> None:
        """Each output of a graph needs a node of its own there."""
        onnx, held = (
            library(),
            value.op.get("value", ElementsAttr) if value.op and value.op.info is CONSTANT else None,
        )
        if held and (held.type.size or 0) <= 1:
            graph.node.append(
                onnx.helper.make_node("Constant", [], [output], output, value=tensor_message(held))
            )
        else:
            graph.node.add(
                op_type="Identity", name=output, input=[self._input(value, output)], output=[output]
            )

    def _input(self, value: Value, wanted: str) -> str:
        """A constant is named after the first node that reads it, and belongs to the main graph."""
        if value not in self._names and value.op is not None:
            held, name = value.op.attr("value", ElementsAttr), self._fresh(wanted)
            self._names[value] = name
            if isinstance(held, DenseAttr) and byte_count(held) > MAX_INLINE_BYTES:
                self.weights[name] = held
            else:
                self._main.initializer.append(tensor_message(held, name))
        return self._names[value]

    def _node(self, graph: Message, op: Operation, given: set[Value]) -> None:
        if op.info is NO_VALUE:
            self._names[op.result] = ""
        if op.info in (CONSTANT, NO_VALUE):
            return
        schema = schema_of(operator_of(op), self._opset) if op.info.dialect == "onnx" else None
        if schema is None or len(op.regions) != len(SUBGRAPHS.get(op.name, ())):
            raise ValueError(f"it is no operator of opset {self._opset}")
        self.domains[schema.domain] = schema.opset
        name = self._fresh(_node_name(op))
        roles = [schema.inputs[min(at, len(schema.inputs) - 1)].name for at in range(len(op.operands))]
        inputs = [
            self._input(value, f"{name}/{role}") for value, role in zip(op.operands, roles, strict=True)
        ]
        for result in op.results:
            if result not in self._names:
                self._names[result] = self._fresh(f"{name}:{result.index}") if result.index else name
            if result not in given and result.type.shape is not None:
                _declare(graph.value_info, self._names[result], result, NO_ATTRIBUTES, op)
        graph.node.append(
            node_message(schema, op.attrs, inputs, [self._names[result] for result in op.results])
        )
        node = graph.node[-1]
        node.name = name
        for role, region in zip(SUBGRAPHS.get(op.name, ()), op.regions, strict=True):
            block = region.blocks[0]
            inner = node.attribute.add(name=role, type=library().AttributeProto.GRAPH).g
            plain = [[NO_ATTRIBUTES] * len(side) for side in (block.arguments, block.terminator.operands)]
            self._graph(inner, f"{name}/{role}", op, block, *plain)


def _is_made_in(value: Value, block: Block) -> bool:
    return value.op is not None and value.op.block is block and value.op.info is not CONSTANT


def _stated(attrs: DictAttr) -> str:
    name = attrs.get(NAME)
    return _text(str(name.as_python())) if name else ""


def _text(name: str) -> str:
    """A name in ONNX is UTF-8."""
    return to_bytes(name).decode(errors="backslashreplace")


def _declare(infos: Message, name: str, value: Value, attrs: DictAttr, holder: Operation) -> None:
    stated = attrs.get(SIZE_NAMES)
    try:
        infos.add(
            name=name, type=type_message(value.type, tuple(map(_text, stated.as_python() if stated else ())))
        )
    except ValueError as error:
        raise holder.error(f"cannot be written to ONNX: {error}") from None


def _node_name(op: Operation) -> str:
    """That of the TensorFlow node that it came from, with its operator if that is another."""
    place, operator = op.location.place, operator_of(op)
    name = place.node if isinstance(place, NodeLocation) else _named(op.location.resolve())
    if not name or operator.lower() in name.rpartition("/")[2].lower():
        return _text(name) or operator
    return f"{_text(name)}/{operator}"


def _named(location: LocationAttr) -> str:
    """TensorFlow's exporter fuses the op's type, as `Relu:`, with `node@function`."""
    if isinstance(location, CallSiteLoc):
        return _named(location.callee)
    if isinstance(location, FusedLoc):
        return next(filter(None, map(_named, location.members)), "")
    return (
        location.name.partition("@")[0]
        if isinstance(location, NameLoc) and not location.name.endswith(":")
        else ""
    )
