"""From a GraphDef to a module: functions cut out of its graph, and the library functions that they reach."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.saved_model import INITIALIZER_TYPE
from tfcall_opt.dialects.tf.signatures import NAME
from tfcall_opt.dialects.tf.state.aliases import separate_states
from tfcall_opt.dialects.tf.types import ShapeAttr, is_resource, plain_element
from tfcall_opt.dialects.upstream.builtin import MODULE
from tfcall_opt.dialects.upstream.func.ops import FUNC, RETURN, signature_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.conventions import OUTPUT_SHAPES, strings_attribute
from tfcall_opt.formats.tensorflow.definitions import OpList
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.proto.tensors import element_from_dtype
from tfcall_opt.formats.tensorflow.read import left_out
from tfcall_opt.formats.tensorflow.read.bodies import Body, has_v1_control_flow, needs_edges
from tfcall_opt.formats.tensorflow.read.instances import instantiate_generic_functions
from tfcall_opt.formats.tensorflow.read.stored import SourceGraph, SourceNode, Tensor
from tfcall_opt.formats.tensorflow.read.templates import Templates, shapes_in
from tfcall_opt.formats.tensorflow.read.undefined import can_number_outputs, type_undefined_ops
from tfcall_opt.ir.attributes import TRUE, UNIT, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location, NodeLocation
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr, from_bytes
from tfcall_opt.ir.symbols import PRIVATE, symbol_name, symbol_users
from tfcall_opt.ir.types import I32, FunctionType, TensorType, Type


class Feed(NamedTuple):
    tensor: Tensor
    type: Type
    attrs: DictAttr


class Fetch(NamedTuple):
    """`type` is what the model says of it, if anything."""

    tensor: Tensor
    type: Type | None
    attrs: DictAttr


class Cut(NamedTuple):
    """A part of a graph, and its nodes in order."""

    feeds: Sequence[Feed]
    fetches: Sequence[Fetch]
    targets: Sequence[SourceNode]
    nodes: list[SourceNode]


def cut(
    graph: SourceGraph,
    feeds: Sequence[Feed],
    fetches: Sequence[Fetch],
    targets: Sequence[SourceNode],
    also: Iterable[SourceNode] = (),
) -> Cut:
    fed = {feed.tensor for feed in feeds}
    roots = [*[fetch.tensor[0] for fetch in fetches if fetch.tensor not in fed], *targets, *also]
    return Cut(feeds, fetches, targets, graph.needed(roots, fed))


class Importer:
    def __init__(
        self,
        proto: Message,
        file: str,
        context: Context,
        *,
        custom_ops: Iterable[Message] = (),
        trusts_shapes: bool,
        lifted: bool,
    ) -> None:
        self._proto = proto
        self.lifted = lifted
        self.context = context
        self.location = NodeLocation(file)
        try:
            instantiate_generic_functions(proto)
        except ValueError as error:
            raise OptError(f"cannot read this graph: {error}", self.location) from None
        self.functions = {function.signature.name: function for function in proto.library.function}
        self._gradients = {pair.function_name: pair.gradient_func for pair in proto.library.gradient}
        self._custom_ops = {op.name: op for op in custom_ops}
        self._cuts: dict[str, Cut] = {}
        self._fed: list[SourceNode] = []
        self.graph = SourceGraph(proto.node, self.location)
        self.templates = Templates(self.functions, self._custom_ops, proto.versions.producer, trusts_shapes)
        self.module = Operation(MODULE, location=self.location, regions=[Region(Block())])
        context.adopt(self.module)

    def add_function(self, name: str, part: Cut, attrs: Mapping[str, Attribute]) -> tuple[Operation, Body]:
        """If `lifted`, as plain ops, where those say all that the graph does."""
        block, location = Block(), NodeLocation(self.location.file, "", name)
        arguments = [block.add_argument(feed.type, feed.tensor[0].location) for feed in part.feeds]
        self._fed += [feed.tensor[0] for feed in part.feeds]
        fetched = [(fetch.tensor, fetch.type and plain_element(fetch.type)) for fetch in part.fetches]
        type_undefined_ops(self.templates, part.nodes, fetched)
        fed = dict(zip([feed.tensor for feed in part.feeds], arguments, strict=True))
        body, tensors = Body(self.templates, block, fed), [fetch.tensor for fetch in part.fetches]
        is_plain = self.lifted and not has_v1_control_flow(part.nodes)
        if is_plain and INITIALIZER_TYPE not in attrs:
            is_plain = not needs_edges(self.templates, part.nodes, part.targets, len(tensors))
        if is_plain:
            body.add_in_order(part.nodes)
            results = body.values(tensors)
        else:
            results = body.add_graph(part.nodes, tensors, part.targets, location)
        if len(results) != len(tensors):
            raise OptError("a function's result must be one tensor, not a list", location)
        block.append(Operation(RETURN, results, location=location))
        if is_plain and INITIALIZER_TYPE not in attrs:
            separate_states(block.ops())
        signature = signature_attributes(
            FunctionType(block.argument_types, tuple([value.type for value in results])),
            [feed.attrs for feed in part.feeds],
            [fetch.attrs for fetch in part.fetches],
        )
        all_attrs = DictAttr.of({**attrs, **signature, "sym_name": StringAttr(name)})
        return self.module.body.append(Operation(FUNC, (), (), all_attrs, location, [Region(block)])), body

    def add_library(self, also: Iterable[str] = ()) -> None:
        """The functions that the module names and does not have yet, and those of `also`."""
        pending, present = [*self._named_in(self.module), *also], self._present()
        for name in pending:
            if name not in present:
                present.add(name)
                function, _ = self.add_function(
                    name, self._library_cut(name), self._function_attributes(name)
                )
                pending += self._named_in(function)
                if not _can_leave_function(self._library_cut(name)) and "tf._noinline" not in function.attrs:
                    function.attrs = function.attrs.updated({"tf._noinline": TRUE, conventions.PINNED: UNIT})

    def _present(self) -> set[str]:
        return {symbol_name(op) or "" for op in self.module.body}

    def _named_in(self, scope: Operation) -> list[str]:
        names = []
        for user in symbol_users(scope):
            for symbol in user.attrs.symbols if user.info.dialect != "tf_saved_model" else ():
                if symbol.name in self.functions:
                    names.append(symbol.name)
                elif not user.info.is_function:
                    raise _missing(symbol, user.location)
        return names

    def _function_attributes(self, name: str) -> dict[str, Attribute]:
        proto = self.functions[name]
        attrs = _prefixed(self._attributes(proto.attr, name))
        attrs.pop("tf._input_shapes", None)
        attrs["sym_visibility"] = PRIVATE
        if proto.signature.is_stateful:
            attrs[conventions.IS_STATEFUL] = UNIT
        if self._gradients.get(name) in self.functions:
            attrs[conventions.GRADIENT] = SymbolRefAttr(self._gradients[name])
        return attrs

    def _attributes(self, values: Message, function: str) -> dict[str, Attribute]:
        try:
            return self.templates.attributes(values)
        except ValueError as error:
            raise OptError(str(error), NodeLocation(self.location.file, "", function)) from None

    def _library_cut(self, name: str) -> Cut:
        """All of a function's nodes: TensorFlow runs the stateful ones whether or not a result needs them."""
        if name not in self._cuts:
            proto, location = self.functions[name], NodeLocation(self.location.file, "", name)
            signature = proto.signature
            graph = SourceGraph(proto.node_def, location, [argument.name for argument in signature.input_arg])
            try:
                feeds = self._arguments(proto, graph)
                fetches = [self._result(proto, graph, result) for result in signature.output_arg]
            except ValueError as error:
                raise OptError(f"an argument or result {error}", location) from None
            targets = [graph.node(node, "a control output") for _, node in sorted(proto.control_ret.items())]
            self._cuts[name] = cut(graph, feeds, fetches, targets, graph.nodes.values())
        return self._cuts[name]

    def _arguments(self, proto: Message, graph: SourceGraph) -> list[Feed]:
        function, feeds = graph.location.function, []
        listed = self._attributes(proto.attr, function).get("_input_shapes")
        shapes = shapes_in(listed, len(graph.arguments))
        for index, (argument, node) in enumerate(
            zip(proto.signature.input_arg, graph.arguments, strict=True)
        ):
            attrs = self._attributes(proto.arg_attr[index].attr, function) if index in proto.arg_attr else {}
            if index in proto.resource_arg_unique_id:
                attrs["_resource_arg_unique_id"] = IntegerAttr(proto.resource_arg_unique_id[index])
            [shape] = shapes_in(attrs.pop(OUTPUT_SHAPES, None), 1)
            shape, element = shapes[index] if shape is None else shape, _element(argument)
            if shape and is_resource(element):
                # Some versions state the shape of the variable, not of its handle.
                shape = None
            if shape is not None and not self.templates.trusts_shapes:
                attrs[OUTPUT_SHAPES], shape = ArrayAttr((ShapeAttr(shape),)), None
            feeds.append(Feed((node, ""), TensorType(shape, element), DictAttr.of(_prefixed(attrs))))
        return feeds

    def _result(self, proto: Message, graph: SourceGraph, result: Message) -> Fetch:
        if result.name not in proto.ret:
            raise ValueError(f"is never returned: '{result.name}'")
        tensor = graph.tensor(proto.ret[result.name], f"result '{result.name}'")
        return Fetch(tensor, _element(result), DictAttr.of({NAME: StringAttr(result.name)}))

    def finish(self, attrs: Mapping[str, Attribute], lost: Sequence[str] = ()) -> Operation:
        """`lost` says what else of the model is left out."""
        versions, all_attrs = self._proto.versions, dict(attrs)
        twins = left_out.twins(self.functions, self._present())
        if lost := [*lost, *twins, *left_out.placeholder_controls(self._fed)]:
            all_attrs[conventions.LEFT_OUT] = strings_attribute(lost)
        all_attrs[conventions.VERSIONS] = DictAttr.of(
            {
                "bad_consumers": ArrayAttr(tuple([IntegerAttr(n, I32) for n in versions.bad_consumers])),
                "min_consumer": IntegerAttr(versions.min_consumer, I32),
                "producer": IntegerAttr(versions.producer, I32),
            }
        )
        if used := self.templates.used_custom_ops:
            ops = OpList(op=[self._custom_ops[name] for name in sorted(used)])
            all_attrs[conventions.CUSTOM_OPS] = StringAttr(
                from_bytes(ops.SerializeToString(deterministic=True))
            )
        self.module.attrs = DictAttr.of(all_attrs)
        self.context.forget_analyses()
        return self.module

    def unused_symbol(self, name: str, taken: Iterable[str] = ()) -> str:
        while name in self.functions or name in taken:
            name += "_"
        return name


def _missing(function: SymbolRefAttr, location: Location) -> OptError:
    return OptError(f"the function '{function.name}' is not in the graph's library", location)


def _can_leave_function(part: Cut) -> bool:
    undefined = [node.template for node in part.nodes if node.template.inputs is None]
    return all(can_number_outputs([*template.outputs], template.attrs) for template in undefined)


def _prefixed(attrs: Mapping[str, Attribute]) -> dict[str, Attribute]:
    return {f"tf.{name}": value for name, value in attrs.items()}


def _element(argument: Message) -> Type:
    if not argument.type or argument.number_attr:
        raise ValueError(f"has no fixed dtype: '{argument.name}'")
    return plain_element(element_from_dtype(argument.type))
