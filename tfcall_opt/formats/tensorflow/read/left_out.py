"""What a model has, a user may miss, and a module has no place for. Writing a model warns of it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from tfcall_opt.dialects.tf.signatures import listing
from tfcall_opt.formats.tensorflow.definitions import PLACEHOLDERS
from tfcall_opt.formats.tensorflow.proto.schema import Message
from tfcall_opt.formats.tensorflow.read.stored import SourceNode

_TRAIN_COLLECTIONS = ("saved_model_train_op", "train_op")


def of_saved_model(graphs: Sequence[Message], chosen: Message) -> list[str]:
    others = [",".join(graph.meta_info_def.tags) for graph in graphs if graph is not chosen]
    trains = "__saved_model_train_op" in chosen.signature_def or any(
        key in chosen.collection_def for key in _TRAIN_COLLECTIONS
    )
    return [f"the MetaGraph{'s' * (len(others) > 1)} {listing(others)}"] * bool(others) + [
        "the train op"
    ] * trains


def twins(functions: Mapping[str, Message], read: Container[str]) -> list[str]:
    """Grappler swaps a function for one with the same `api_implements` that suits the device better."""
    implementing = {name: f.attr for name, f in functions.items() if "api_implements" in f.attr}
    devices = {
        name: attrs["api_preferred_device"].s
        for name, attrs in implementing.items()
        if "api_preferred_device" in attrs
    }
    kept = {
        (implementing[name]["api_implements"].s, devices.get(name)) for name in implementing if name in read
    }
    interfaces = {interface for interface, _ in kept}
    lost = {(implementing[name]["api_implements"].s, device) for name, device in devices.items()} - kept
    names = sorted({interface.decode(errors="replace") for interface, _ in lost if interface in interfaces})
    return [f"the GPU twin{'s' * (len(names) > 1)} of {listing(names)}"] if names else []


def placeholder_controls(fed: Iterable[SourceNode]) -> list[str]:
    """TensorFlow never runs them, since a placeholder that is fed does not run."""
    names = sorted({node.name for node in fed if node.op in PLACEHOLDERS and (node.inputs or node.controls)})
    return (
        [f"the control inputs of the placeholder{'s' * (len(names) > 1)} {listing(names)}"] if names else []
    )
