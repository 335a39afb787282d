"""`input-shapes`: sizes that the user fixes, by signature key or placeholder name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.core import BlockArgument, Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import Shape, shapes_compatible

_SIZE = r"(?:\?|-1|[0-9]{1,18})"


def parse_input_shapes(items: Sequence[str]) -> dict[str, Shape]:
    shapes: dict[str, Shape] = {}
    for item in items:
        name, _, sizes = item.rpartition(":")
        if not name or not re.fullmatch(rf"(?:{_SIZE}(?:x{_SIZE})*)?", sizes):
            raise OptError(f"'{item}' in input-shapes is not a name and a shape, such as image:1x224x224x3")
        if name in shapes:
            raise OptError(f"input-shapes names '{name}' twice")
        shapes[name] = tuple(
            [None if size in ("?", "-1") else int(size) for size in sizes.split("x") if size]
        )
    return shapes


def argument_shapes(module: Operation, shapes: Mapping[str, Shape]) -> dict[BlockArgument, Shape]:
    """The shape for each argument of a public function that has one of these names."""
    given: dict[BlockArgument, Shape] = {}
    inputs = [
        (function, index, names)
        for function in module.body
        if has_body(function) and visibility(function) == "public"
        for index, names in enumerate(argument_names(function))
    ]
    for name, shape in shapes.items():
        # A key outranks a placeholder of the same name.
        found = [entry for entry in inputs if entry[2][:1] == [name]] or [e for e in inputs if name in e[2]]
        if not found:
            known = (
                ", ".join(dict.fromkeys([names[0] for _, _, names in inputs if names])) or "none with a name"
            )
            raise OptError(
                f"input-shapes names '{name}', which is not an input; the inputs are {known}", module.location
            )
        for function, index, _ in found:
            argument = function.body.arguments[index]
            if not shapes_compatible(argument.type.shape, shape):
                spelled = "x".join(["?" if size is None else str(size) for size in shape])
                message = f"input '{name}' is a {argument.type}, which cannot have the shape '{spelled}'"
                raise OptError(message, function.location)
            given[argument] = shape
    return given


def argument_names(function: Operation) -> Iterator[list[str]]:
    """Each argument's key, its name in Python, and its tensor's name, as far as it has those."""
    entry = function.get("tf.entry_function", DictAttr)
    tensors = str(entry.as_python().get("inputs", "")).split(",") if entry else []
    for index, attrs in enumerate(argument_attributes(function)):
        path, stated = attrs.get("tf_saved_model.index_path"), attrs.get("tf._user_specified_name")
        tensor = tensors[index] if index < len(tensors) else ""
        names = [
            ".".join(map(str, path.as_python())) if path else "",
            str(stated.as_python()) if stated else "",
            tensor.removesuffix(":0"),
            tensor if ":" in tensor or not tensor else f"{tensor}:0",
        ]
        yield [name for name in names if name]
