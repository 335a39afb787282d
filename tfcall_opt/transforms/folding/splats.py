"""Folding an op whose result is one value throughout, without spelling it out."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.dialects.tf import geometry
from tfcall_opt.dialects.tf.geometry import Sizes
from tfcall_opt.dialects.tf.kernels.base import Array, is_splat, splat, stored, vector
from tfcall_opt.dialects.tf.kernels.numeric.elementwise import ELEMENTWISE
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import broadcast_shapes

_BROADCASTING = {
    *ELEMENTWISE,
    "Cast",
    "Equal",
    "Erf",
    "Erfc",
    "FloorDiv",
    "LeakyRelu",
    "Lgamma",
    "NotEqual",
    "SelectV2",
    "TruncateDiv",
}
_OF_ONE_SHAPE = {"AddN", "ClipByValue", "Select"}


def is_elementwise(op: Operation) -> bool:
    name = op.info.name.removeprefix("tf.")
    return (
        name in _BROADCASTING or name in _OF_ONE_SHAPE or name.startswith("BiasAdd") != name.endswith("Grad")
    )


def uniform_result(
    op: Operation, operands: Sequence[Array], compute: Callable[[Sequence[Array]], list[Array]]
) -> Array | None:
    name = op.info.name.removeprefix("tf.")
    if name in ("Concat", "ConcatV2", "Pack", "Tile"):
        return _repeated(op, name, operands)
    if (
        not all(map(is_splat, operands))
        or (shape := _common_shape(name, [x.shape for x in operands])) is None
    ):
        return None
    return splat(compute([*map(stored, operands)])[0], shape)


def _common_shape(name: str, shapes: Sequence[Sizes]) -> Sizes | None:
    if name in _OF_ONE_SHAPE:
        return shapes[0] if len({*shapes}) == 1 else None
    if name in _BROADCASTING and broadcast_shapes(shapes[0], shapes[-1]) is not None:
        return geometry.broadcast_sizes(*shapes)
    return None


def _repeated(op: Operation, name: str, operands: Sequence[Array]) -> Array | None:
    parts = operands if name == "Pack" else operands[1:] if name == "Concat" else operands[:-1]
    if not all(map(is_splat, parts)) or len({stored(part).tobytes() for part in parts}) != 1:
        return None
    shapes = [part.shape for part in parts]
    if name == "Tile":
        shape = geometry.tiled(shapes[0], vector(operands[1]))
    elif name == "Pack":
        axis = op.attribute("axis")
        shape = geometry.concatenated([geometry.with_axis(own, axis) for own in shapes], axis)
    else:
        named = operands[0 if name == "Concat" else -1]
        geometry.require(named.ndim <= (name == "ConcatV2"))
        shape = geometry.concatenated(shapes, named.item())
    return splat(stored(parts[0]), shape)
