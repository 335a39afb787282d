"""A TensorFlow 1 graph with no signature for what is wanted: making one, and guessing at outputs."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence

from tfcall_opt.dialects.tf.signatures import listing, split_tensor_name, unknown_name
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.definitions import PLACEHOLDERS, VARIABLES
from tfcall_opt.formats.tensorflow.proto.schema import Message, message_class
from tfcall_opt.formats.tensorflow.read.importer import Importer
from tfcall_opt.formats.tensorflow.read.stored import (
    SourceGraph,
    SourceNode,
    Tensor,
    depths_in,
    outside_control_flow,
)
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ops.opdefs import op_def

_SignatureDef = message_class("SignatureDef")
_PREDICT = "tensorflow/serving/predict"
_MOST_SUGGESTED = 8
# TensorFlow's own scopes for what only training needs.
_HOUSEKEEPING = re.compile(r"(?:^|/)(?:gradients|save|report_uninitialized_\w+)(?:_\d+)?/")
_LOSS = re.compile(r"(?i)xentropy|cross_?entropy|(?:^|/|_)loss(?:es)?(?:_\d+)?(?:/|$)")
_TELLING_NAME = re.compile(r"(?i)(?:^|/)[^/]*(?:logits|output|predict|prob|score)[^/]*$")
_NO_RESULTS = re.compile(r"Summary|^Shape|^Rank$|^Size$|^ZerosLike$|Print")


def signature_between(graph: SourceGraph, inputs: Sequence[str], outputs: Sequence[str]) -> Message:
    """It is fed at `inputs`, and at the placeholders that it needs besides. Each tensor's name is its key."""
    fed = dict.fromkeys([graph.tensor(name, "--inputs") for name in inputs])
    fetched = [graph.tensor(name, "--outputs") for name in outputs]
    needed = graph.needed([tensor[0] for tensor in fetched if tensor not in fed], fed)
    refuse_outputs_in_loops(fetched, needed, fed)
    fed |= dict.fromkeys([(node, 0) for node in needed if node.op in PLACEHOLDERS])
    signature = _SignatureDef(method_name=_PREDICT)
    for infos, tensors in ((signature.inputs, fed), (signature.outputs, fetched)):
        for node, index in tensors:
            infos[f"{node.name}:{index}" if index else node.name].name = f"{node.name}:{index}"
    return signature


def refuse_outputs_in_loops(
    outputs: Iterable[tuple[SourceNode, object]], needed: list[SourceNode], fed: Container[Tensor]
) -> None:
    depths = depths_in(needed, fed)
    for node in [node for node, _ in outputs if node in depths and depths[node].loops]:
        raise node.error("--outputs names this node, which is inside a loop; cut before or after that")


def set_placeholders(graph: SourceGraph, choice: ModelChoice) -> list[str]:
    """Those that `--set-input` names. It is no mistake to set one that a cut does not need."""
    nodes = [graph.nodes.get(name.removesuffix(":0")) for name, _ in choice.constants if choice.cuts]
    return [node.name for node in nodes if node and node.op.startswith("Placeholder")]


def has_nodes(graph: SourceGraph, names: Sequence[str]) -> bool:
    return all(split_tensor_name(name)[0] in graph.nodes for name in names)


def refuse_unknown_nodes(importer: Importer, choice: ModelChoice) -> None:
    """Unless the graph has functions, in which such a name may be."""
    for flag, names in (("--inputs", choice.inputs), ("--outputs", choice.outputs)):
        for name in () if importer.functions else names:
            if not has_nodes(importer.graph, [name]):
                raise OptError(unknown_name(flag, name, importer.graph.nodes), importer.location)


def likely_outputs(graph: SourceGraph) -> list[str]:
    """What is computed from weights, and then used by nothing but training. The likeliest come first."""
    inputs: dict[SourceNode, frozenset[SourceNode]] = {}
    weighted: set[SourceNode] = set()
    used: set[SourceNode] = set()
    for node in (nodes := graph.needed(graph.nodes.values())):
        sources = [source for source, _ in node.data if not source.op.endswith("NextIteration")]
        if node.op.endswith("While"):
            # Training adds inputs of its own to a loop.
            sources = [source for source in sources if source in inputs]
        if _only_trains(node) or not all(source in inputs for source in sources):
            continue
        is_input = node.op.startswith(("Placeholder", "IteratorGetNext", "QueueDequeue"))
        inputs[node] = frozenset([node] * is_input).union(*[inputs[source] for source in sources])
        if node.op in VARIABLES or not weighted.isdisjoint(sources):
            weighted.add(node)
        used.update(() if _NO_RESULTS.search(node.op) else sources)
    results = [node for node in inputs if inputs[node] and node.data and not _NO_RESULTS.search(node.op)]
    results = outside_control_flow(results, nodes)
    results = [node for node in results if node in weighted] or results
    likely = [node for node in results if node not in used or _TELLING_NAME.search(node.name)]
    # A loss needs labels too, and so has more inputs than a prediction.
    likely.sort(
        key=lambda node: (not _TELLING_NAME.search(node.name), len(inputs[node]), node.name.count("/"))
    )
    return [node.name for node in likely]


def _only_trains(node: SourceNode) -> bool:
    definition = op_def(node.op)
    if definition is None:
        return False
    takes_reference = any(argument.is_ref for argument in definition.inputs)
    is_update = not definition.outputs or (takes_reference and definition.outputs[0].is_ref)
    is_named_so = _HOUSEKEEPING.search(node.name) or _LOSS.search(node.name) or _LOSS.search(node.op)
    return (is_update and not node.op.startswith("Ref")) or bool(is_named_so)


def outputs_needed(graph: SourceGraph) -> OptError:
    likely = likely_outputs(graph)[:_MOST_SUGGESTED]
    hint = f"likely ones are {listing(likely)}, and " * bool(likely)
    return OptError(
        f"a checkpoint does not say what the model's outputs are, so name them with --outputs;"
        f" {hint}--list-tensors shows all",
        graph.location,
    )
