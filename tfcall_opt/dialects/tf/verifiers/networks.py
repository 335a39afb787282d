"""Checks of convolutions, products, losses and quantization."""

from __future__ import annotations

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.shapes.site import Site, sure
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    Sizes,
    broadcast,
    divided,
    equal_shape,
    equal_size,
    expect,
    from_shape,
    known,
    spell,
)
from tfcall_opt.dialects.tf.verifiers.checks import (
    Check,
    at_least,
    by_shape_rule,
    each,
    gives,
    like,
    operands_by_shape_rule,
)


def _batch_matmul(op: Site) -> None:
    """The inner sizes are not compared."""
    first, second = op.shape(0), op.shape(1)
    if op.name == "BatchMatMul" and len(first) == len(second):
        equal_shape(first[:-2], second[:-2])
    batch = broadcast(first[:-2], second[:-2])
    rows, columns = first[-1 if op.attribute("adj_x") else -2], second[-2 if op.attribute("adj_y") else -1]
    gives(op, (*sure(batch), rows, columns))


def _has_channels(op: Site) -> None:
    op.shape(0, min_rank=3 if layout_of(op) is Layout.CHANNELS_FIRST else 2)


def _windows(op: Site) -> None:
    rank = 5 if op.name == "Conv3D" else 4
    for index in (1, 2) if "Backprop" in op.name else (0, 1):
        op.shape(index, rank)
    gives(op, (UNKNOWN,) * rank)
    for name in ("strides", "dilations"):
        steps = op.attribute(name)
        expect(
            len(steps) == rank and min(steps) > 0, f"needs {rank} positive numbers in '{name}', not {steps}"
        )
    if op.attribute("padding") == "EXPLICIT":
        edges = op.attribute("explicit_paddings")
        fits = len(edges) == 2 * rank and min(edges) >= 0
        expect(fits, f"needs {2 * rank} numbers in 'explicit_paddings', and none negative")


def _convolution(op: Site) -> None:
    (operands_by_shape_rule if known(op.operands[1].shape) is None else by_shape_rule)(op)


def _blocks(op: Site) -> None:
    count = equal_size(op.shape(1, 1)[0], op.shape(2, 2)[0])
    equal_size(op.shape(2, 2)[1], 2)
    op.shape(0, min_rank=1 + (count if isinstance(count, int) else 0))


def _static_blocks(op: Site) -> None:
    if all(known(shape) is not None for shape in op.shapes[1:]):
        _blocks(op)


def _batch_to_space(op: Site) -> None:
    """Even with unknown crops, no side can grow by more than the block size."""
    equal_shape(op.shape(1, 2), (2, 2))
    block, (batch, *sides, depth) = op.attribute("block_size"), op.shape(0, 4)
    gives(op, (divided(batch, block * block), UNKNOWN, UNKNOWN, depth))
    stated: Sizes = sure(from_shape(op.op.result.type.shape))
    for side, grown in zip(sides, stated[1:3], strict=True):
        spare = side * block - grown
        expect(not isinstance(spare, int) or spare >= 0, f"cannot grow a side of {side} to {grown}")
    by_shape_rule(op)


def _cross_entropy(op: Site) -> None:
    ranked = [shape for shape in op.shapes if shape is not None]
    joint = sure(broadcast(*op.shapes)) if len(ranked) == 2 else None
    expect(
        joint is None or len(joint) == 2,
        f"needs operands that broadcast to rank 2, not to {spell(joint or ())}",
    )


def _einsum(op: Site) -> None:
    expect(1 <= len(op.operands) <= 2, f"takes 1 or 2 operands, not {len(op.operands)}")


def _permuted_vector(op: Site) -> None:
    length, *rest = op.shape(0)
    equal_shape(tuple(rest), (2,) * len(rest))
    fits = not isinstance(length, int) or length == 4 or (length == 2 and not rest)
    expect(fits, f"cannot permute {length} axes")


def _bit_count(op: Site) -> None:
    bits = op.attribute("num_bits")
    expect(2 <= bits <= 16, f"quantizes to between 2 and 16 bits, not {bits}")


def _float_range(op: Site) -> None:
    low, high = op.attribute("min"), op.attribute("max")
    expect(low < high, f"has an empty range, from {low} to {high}")


def _scales(op: Site) -> None:
    """Each `X_scales` goes with `X_zero_points`: scalars, or vectors along `X_quantization_axis`."""
    groups = op.op.groups("operand")
    for prefix in [name.removesuffix("scales") for name in groups if name.endswith("scales")]:
        rank = int(op.attribute(f"{prefix}quantization_axis") != -1)
        equal_shape(*[op.shape(groups[prefix + name][0], rank) for name in ("scales", "zero_points")])


def _factored_sizes(op: Site) -> None:
    sides = known([size for size in op.shape(0)[-2:] if isinstance(size, int)]) or ()
    expect(all(side < 2**31 for side in sides), "cannot factor so large a matrix")


CHECKS: dict[str, Check] = {
    "BatchMatMul BatchMatMulV2": _batch_matmul,
    "BatchToSpace": each(at_least(0, "crops", 1), _batch_to_space),
    "BatchToSpaceND": _static_blocks,
    "BiasAdd": each(_has_channels, operands_by_shape_rule),
    "BiasAddGrad": _has_channels,
    "Conv2D Conv3D": each(_windows, _convolution),
    "Conv2DBackpropInput": _windows,
    "DataFormatVecPermute": _permuted_vector,
    "Einsum": _einsum,
    "FakeQuantWithMinMaxArgs": each(_bit_count, _float_range),
    "FakeQuantWithMinMaxVars": _bit_count,
    "FakeQuantWithMinMaxVarsPerChannel": each(_bit_count, like("[... c] [c] [c] ->")),
    "Qr": _factored_sizes,
    "SoftmaxCrossEntropyWithLogits": _cross_entropy,
    "SpaceToBatchND": each(
        _blocks, at_least(1, "blocks", 1), at_least(0, "paddings", 2), operands_by_shape_rule
    ),
    "SparseSoftmaxCrossEntropyWithLogits": like("[n ?] [n] ->"),
    """UniformDequantize UniformQuantize UniformQuantizedAdd UniformQuantizedClipByValue
    UniformQuantizedConvolution UniformQuantizedConvolutionHybrid UniformQuantizedDot
    UniformQuantizedDotHybrid UniformRequantize""": _scales,
}
