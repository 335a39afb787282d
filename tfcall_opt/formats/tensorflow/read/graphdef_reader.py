"""A GraphDef as a module: @main, from its inputs to its outputs.

Once a graph is lifted, asking for one result runs all effects of its function. So outputs that need other
effects than @main's, such as an initializer or a saver, get functions of their own.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.dialects.tf.signatures import ENTRY, TABLE_INITIALIZER, Ends
from tfcall_opt.dialects.tf.state.ordering import has_lasting_effect, ordered_effects
from tfcall_opt.dialects.tf.state.owners import owns_state
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.choice import STATED_DEFAULTS, ModelChoice
from tfcall_opt.formats.tensorflow.definitions import PLACEHOLDERS
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.read.feeds import feed_at
from tfcall_opt.formats.tensorflow.read.importer import Cut, Fetch, Importer
from tfcall_opt.formats.tensorflow.read.stored import SourceNode, Tensor, outside_control_flow
from tfcall_opt.formats.tensorflow.read.training import (
    has_nodes,
    refuse_outputs_in_loops,
    refuse_unknown_nodes,
    set_placeholders,
)
from tfcall_opt.formats.tensorflow.read.undefined import type_undefined_ops
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, UNIT
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import Attribute

# An output: a tensor, or with None a node that is only run.
_End = tuple[SourceNode, int | str | None]


def import_graphdef(proto: Message, file: str, context: Context, choice: ModelChoice) -> Operation:
    # Graphs are often edited by hand, for another batch size say, and `_output_shapes` is then left stale.
    importer = Importer(proto, file, context, trusts_shapes=False, lifted=choice.lifted)
    if not importer.graph.nodes:
        raise OptError("this GraphDef has no nodes", importer.location)
    if not has_nodes(importer.graph, (*choice.inputs, *choice.outputs)):
        refuse_unknown_nodes(importer, choice)
        # The name may be inside a call, where the module is cut once it has been read.
        choice = choice._replace(inputs=(), outputs=())
        importer.lifted = False
    reader = _Reader(importer, choice)
    ends = reader.chosen_outputs() if choice.outputs else reader.unused_outputs()
    keeps_all = not choice.outputs and not choice.inputs
    whole = reader.cut(ends, [*importer.graph.nodes.values()] if keeps_all else [], is_main=True)
    main = importer.unused_symbol("main")
    function, ops = reader.add(main, whole)
    importer.add_library(importer.functions if keeps_all else ())
    groups = _by_effects(ends, whole, ops, context)
    if len(groups) > 1:
        function.erase()
        others = [reader.cut(group, [], is_main=False) for group in groups[1:]]
        covered = {node for part in others for node in part.nodes}
        covered |= {feed.tensor[0] for part in others for feed in part.feeds}
        rest = [node for node in importer.graph.nodes.values() if keeps_all and node not in covered]
        first = importer.module.body.first
        parts = [reader.cut(groups[0], rest, is_main=True), *others]
        names = {main: None}
        for group in groups[1:]:
            names[importer.unused_symbol(group[0][0].name, names)] = None
        for name, part in zip(names, parts, strict=True):
            importer.module.body.insert(reader.add(name, part)[0], first)
    stated = conventions.strings_attribute(sorted(importer.templates.stated_defaults))
    return importer.finish({STATED_DEFAULTS: stated})


class _Reader:
    def __init__(self, importer: Importer, choice: ModelChoice) -> None:
        self._importer = importer
        self._graph = graph = importer.graph
        self._choice = choice
        names = *choice.inputs, *set_placeholders(graph, choice)
        self._chosen = [*dict.fromkeys([graph.tensor(name, "--inputs") for name in names])]
        placeholders: list[Tensor] = [(node, 0) for node in graph.nodes.values() if node.op in PLACEHOLDERS]
        fed = dict.fromkeys([*self._chosen, *placeholders])
        self._fed = {tensor: position for position, tensor in enumerate(fed)}

    def chosen_outputs(self) -> list[_End]:
        ends: list[_End] = []
        for name in dict.fromkeys(self._choice.outputs):
            node, index = self._graph.tensor(name, "--outputs")
            template = self._importer.templates.of(node)
            ends.append((node, None if template.inputs is not None and not template.types else index))
        needed = self._graph.needed(
            [node for node, index in ends if (node, index) not in self._fed], self._fed
        )
        refuse_outputs_in_loops(ends, needed, self._fed)
        initializer = self._graph.nodes.get(TABLE_INITIALIZER)
        if initializer and self._may_serve(initializer, needed):
            ends.append((initializer, None))
        return [*dict.fromkeys(ends)]

    def _may_serve(self, initializer: SourceNode, needed: list[SourceNode]) -> bool:
        """A function may reach a table by its shared name alone."""
        inner = [node for function in self._importer.functions.values() for node in function.node_def]
        shared = {*needed}.intersection(self._graph.needed([initializer], self._fed))
        return any("HashTable" in node.op for node in (*needed, *inner)) or any(
            owns_state(node.op) for node in shared
        )

    def unused_outputs(self) -> list[_End]:
        nodes = self._graph.needed(self._graph.nodes.values(), self._fed)
        type_undefined_ops(self._importer.templates, nodes, [])
        used = {source for node in nodes for source in (*[tensor[0] for tensor in node.data], *node.controls)}
        used.update([node for node, _ in self._chosen])
        ends: list[_End] = []
        for node in outside_control_flow([node for node in nodes if node not in used], nodes):
            count = len(self._importer.templates.of(node).types)
            ends += [(node, index) for index in range(count)] or [(node, None)]
        return ends

    def cut(self, ends: Sequence[_End], also: list[SourceNode], *, is_main: bool) -> Cut:
        """Its arguments are the inputs that it needs, and for @main also those that were asked for."""
        fetches = [Fetch((node, index), None, NO_ATTRIBUTES) for node, index in ends if index is not None]
        targets = [node for node, index in ends if index is None]
        roots = [node for node, index in ends if (node, index) not in self._fed]
        nodes = self._graph.needed([*roots, *also], self._fed)
        wanted = {*ends, *[tensor for node in nodes for tensor in node.data], *self._chosen * is_main}
        awaited = [*also, *[source for node in nodes for source in node.controls]]
        wanted.update([(node, 0) for node in awaited if node.op in PLACEHOLDERS])
        fed = sorted(self._fed.keys() & wanted, key=self._fed.__getitem__)
        feeds = [feed_at(self._importer, tensor, {}) for tensor in fed]
        return Cut(feeds, fetches, targets, nodes)

    def add(self, name: str, part: Cut) -> tuple[Operation, Mapping[SourceNode, Operation]]:
        ends = Ends(
            [_spelled(feed.tensor) for feed in part.feeds],
            [_spelled(fetch.tensor) for fetch in part.fetches],
            [node.name for node in part.targets],
        )
        attrs: dict[str, Attribute] = {ENTRY: ends.attribute()}
        if self._choice.inputs:
            attrs[conventions.FEEDS_CHOSEN] = UNIT
        function, body = self._importer.add_function(name, part, attrs)
        return function, body.ops


def _spelled(tensor: Tensor) -> str:
    node, index = tensor
    return f"{node.name}:{index}" if index else node.name


def _by_effects(
    ends: Sequence[_End], whole: Cut, ops: Mapping[SourceNode, Operation], context: Context
) -> list[list[_End]]:
    """Outputs go together if they need the same lasting effects and the same inputs. @main's come first.

    The inputs matter since one output's assertion must not ask for an input that another does without.
    """
    if len({node for node, _ in ends}) < 2:
        return [[*ends]]
    acting = [node for node, op in ops.items() if ordered_effects(op, context).may_write]
    if not acting:
        return [[*ends]]
    # A bit for each input, and above those one for each lasting effect.
    fed = {feed.tensor: 1 << index for index, feed in enumerate(whole.feeds)}
    lasting = [node for node in acting if has_lasting_effect(ops[node], context)]
    needs = dict.fromkeys(whole.nodes, 0) | {node: 1 << bit for bit, node in enumerate(lasting, len(fed))}
    is_growing = True
    while is_growing:
        is_growing = False
        for node in whole.nodes:
            bits = needs[node]
            for tensor in node.data:
                bits |= fed.get(tensor) or needs[tensor[0]]
            for source in node.controls:
                bits |= needs[source] if source in needs else fed[source, 0]
            is_growing |= bits != needs[node]
            needs[node] = bits
    groups: dict[int, list[_End]] = {}
    for node, index in ends:
        groups.setdefault(fed.get((node, index or 0)) or needs[node], []).append((node, index))

    def is_unlike_main(bits: int) -> tuple[bool, int, int]:
        inputs, effects = bits % (1 << len(fed)), bits >> len(fed)
        return all(index is None for _, index in groups[bits]), effects.bit_count(), -inputs.bit_count()

    main = min(groups, key=is_unlike_main)
    return [groups.pop(main), *groups.values()]
