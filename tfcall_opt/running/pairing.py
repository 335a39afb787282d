"""Which signature, input and output of one model is which of another."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tfcall_opt.dialects.tf.signatures import Ends, listing
from tfcall_opt.ir.types import TensorType, shapes_compatible
from tfcall_opt.running.models import Interface
from tfcall_opt.running.requests import described


class UnlikeError(Exception):
    """The result does not offer what the original does."""


class Pairing(NamedTuple):
    """The result's name for each of the original's. An input that the result does without is left out."""

    signature: str
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


def pairings(original: Mapping[str, Interface], result: Mapping[str, Interface]) -> dict[str, Pairing]:
    """A GraphDef has no key for its one signature."""
    twins = dict(zip(original, result, strict=True)) if len(original) == len(result) == 1 else {}
    if not twins and not original.keys() <= result.keys():
        raise UnlikeError(f"it has the signatures {listing(result)}, not {listing(original)}")
    return {key: _paired(twins.get(key, key), original[key], result[twins.get(key, key)]) for key in original}


def _paired(signature: str, original: Interface, result: Interface) -> Pairing:
    own, other = (Ends([*each.inputs], each.outputs) for each in (original, result))
    for first, second in _spellings(own, other):
        inputs, outputs = (
            {
                name: names[spelled]
                for name, spelled in zip(own[side], first[side], strict=True)
                if spelled in names
            }
            for side in (0, 1)
            for names in [dict(zip(second[side], other[side], strict=True))]
        )
        is_fed = {*result.inputs} <= {*inputs.values(), *result.defaults}
        if is_fed and len(outputs) == len(own.outputs):
            _compare_inputs(original, result, inputs)
            return Pairing(signature, inputs, outputs)
    if missing := [name for name in own.outputs if name not in other.outputs]:
        raise UnlikeError(f"it lacks the output {listing(missing)}, and has {listing(other.outputs)}")
    raise UnlikeError(f"it takes the inputs {listing(other.inputs)}, not {listing(own.inputs)}")


def _spellings(first: Ends, second: Ends) -> Iterator[tuple[Ends, Ends]]:
    """As they are, or as a format would name them."""
    yield first, second
    # In ONNX, an output that has an input's name gets a number. The order of the outputs stays.
    if len(first.outputs) == len(second.outputs):
        pairs = zip(first.outputs, second.outputs, strict=True)
        names = [b if a in first.inputs and b.rpartition("_")[0] == a else a for a, b in pairs]
        yield first._replace(outputs=names), second
    from tfcall_opt.formats.tensorflow.write.graphdef_writer import node_names

    yield node_names(first), second
    yield first, node_names(second)


def _compare_inputs(original: Interface, result: Interface, names: Mapping[str, str]) -> None:
    for name, twin in names.items():
        wanted, got = original.inputs[name], result.inputs[twin]
        if wanted.dtype != got.dtype or not shapes_compatible(wanted.shape, got.shape):
            kinds = [described(type.dtype, type.shape) for type in (got, wanted)]
            raise UnlikeError(f"it takes '{twin}' as {kinds[0]}, not {kinds[1]}")


def common_inputs(original: Interface, result: Interface, pairing: Pairing) -> Interface:
    """With the sizes that either model fixes."""
    inputs = {**original.inputs}
    for name, twin in pairing.inputs.items():
        own, other = inputs[name].shape, result.inputs[twin].shape
        if other is not None:
            sizes = [b if a is None else a for a, b in zip(own or other, other, strict=True)]
            inputs[name] = TensorType(tuple(sizes), inputs[name].element)
    return original._replace(inputs=inputs)
