"""What clients see of a converted model: the names of inputs, outputs and open sizes, and their layout."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from tfcall_opt.dialects.onnx.library import data_type
from tfcall_opt.dialects.onnx.ops import NAME, SIZE_NAMES
from tfcall_opt.dialects.tf.layout import Layout
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.shapes.lattice import refined, with_shape
from tfcall_opt.dialects.tf.shapes.sizes import AxisSize, Size
from tfcall_opt.dialects.tf.signatures import fed_arguments, keys_of, listing
from tfcall_opt.dialects.upstream.func.ops import signature_attributes
from tfcall_opt.ir.attributes import DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.python_values import to_attribute
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.types import NONE, FunctionType, TensorType, Type
from tfcall_opt.lowering.layout import inverse
from tfcall_opt.lowering.onnx.operators import Onnx, Settings


class End(NamedTuple):
    name: str
    type: Type
    size_names: tuple[str, ...]


class Ends(NamedTuple):
    inputs: dict[Value, End]
    outputs: list[End]


def name_ends(function: Operation, context: Context) -> Ends:
    """An open size is named after the first input or output that has it."""
    sizes, keys = KnownSizes(context), keys_of(function)
    names: dict[Size, str] = {}

    def end(name: str, value: Value, role: str) -> End:
        try:
            data_type(value.type if isinstance(value.type, TensorType) else NONE)
        except ValueError as error:
            raise OptError(
                f"{role} '{name}' cannot be converted to ONNX: {error}", function.location
            ) from None
        size_names = [
            ""
            if isinstance(size, int)
            else names.setdefault(size, f"{name}_{axis}")
            if isinstance(size, AxisSize)
            else ""
            for axis, size in enumerate(sizes.shape(value) or ())
        ]
        return End(name, value.type, tuple(size_names))

    inputs: dict[Value, End] = {
        value: end(name, value, "input")
        for name, value in zip(keys.inputs, fed_arguments(function), strict=True)
    }
    outputs = [
        end(name, value, "output")
        for name, value in zip(keys.outputs, function.body.terminator.operands, strict=True)
    ]
    taken = {*keys.inputs, *keys.outputs}
    for index, (output, value) in enumerate(zip(outputs, function.body.terminator.operands, strict=True)):
        if output.name in keys.inputs and (value not in inputs or inputs[value].name != output.name):
            name = next(name for n in count(1) if (name := f"{output.name}_{n}") not in taken)
            context.warn(
                f"output '{output.name}' is named '{name}': in ONNX it cannot share an input's name",
                function.location,
            )
            outputs[index] = output._replace(name=name)
            taken.add(name)
    return Ends(inputs, outputs)


def put_channels_first(function: Operation, ends: Ends, names: Sequence[str], settings: Settings) -> Ends:
    """Those ends that are named take or give their channels first."""
    known = [end.name for end in (*ends.inputs.values(), *ends.outputs)]
    for name in names:
        if name not in known:
            raise OptError(
                f"channels-first names '{name}', but the inputs and outputs are {listing(known)}",
                function.location,
            )
    inputs, outputs, last = dict(ends.inputs), [*ends.outputs], function.body.terminator
    for argument, end in inputs.items():
        if end.name in names:
            inputs[argument], uses = _turned(end, function), [*argument.uses]
            argument.type = inputs[argument].type
            onnx = Onnx(Builder(function.body, function.body.first, function.location), last, settings)
            shown = onnx.transposed(argument, inverse(_to_first(end)))
            for user, index in uses:
                user.set_operand(index, shown)
    for index, end in enumerate(outputs):
        if end.name in names:
            outputs[index] = _turned(end, function)
            last.set_operand(index, Onnx.at(last, settings).transposed(last.operands[index], _to_first(end)))
    return Ends(inputs, outputs)


def _to_first(end: End) -> tuple[int, ...]:
    return Layout.CHANNELS_LAST.permutation_to(Layout.CHANNELS_FIRST, len(end.type.shape or ()))


def _turned(end: End, function: Operation) -> End:
    shape = end.type.shape
    if shape is None or len(shape) < 3:
        raise OptError(
            f"channels-first needs a batch, space and channels, but '{end.name}' is a {end.type}",
            function.location,
        )
    order = _to_first(end)
    type = with_shape(end.type, tuple([shape[axis] for axis in order]))
    return End(end.name, type, tuple([end.size_names[axis] for axis in order]))


def restate_signature(function: Operation, ends: Ends) -> None:
    """With nothing left of TensorFlow's attributes."""
    body = function.body
    for argument in body.arguments:
        if argument not in ends.inputs and argument.uses:
            raise OptError("an asset's file cannot be converted to ONNX", argument.users()[0].location)
    body.remove_arguments([argument.index for argument in body.arguments if argument not in ends.inputs])
    for value, end in zip(body.terminator.operands, ends.outputs, strict=True):
        if value.op is not None:
            value.type = refined(value.type, end.type)
    signature = FunctionType(body.argument_types, body.terminator.operand_types)
    attrs = signature_attributes(
        signature, [*map(_attributes, ends.inputs.values())], [*map(_attributes, ends.outputs)]
    )
    function.attrs = DictAttr.of({"sym_name": StringAttr(symbol_name(function) or ""), **attrs})


def _attributes(end: End) -> DictAttr:
    sizes = {SIZE_NAMES: to_attribute(end.size_names)} if any(end.size_names) else {}
    return DictAttr.of({NAME: StringAttr(end.name), **sizes})
