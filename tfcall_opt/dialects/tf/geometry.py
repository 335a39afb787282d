"""Where an op's elements go: the index arithmetic that evaluating ops and inferring shapes have in common.

Each function raises `NotEvaluableError` for arguments that TensorFlow refuses.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tfcall_opt.ir.core import Operation

Sizes = tuple[int, ...]
# As between numpy's brackets: an element, a range, or None for a new axis.
Index = tuple[int | slice | None, ...]


class NotEvaluableError(Exception):
    """The op would fail at run time, or is a case that the code at hand has no sure rule for."""


def require(condition: object, message: str = "", *details: object) -> None:
    """The message is a format for the details. It follows the op's name."""
    if not condition:
        raise NotEvaluableError(message.format(*details))


def normalize_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, "has no axis {} in a tensor of rank {}", axis, rank)
    return axis % rank


def distinct_axes(axes: Sequence[int], rank: int) -> Sizes:
    found = {normalize_axis(axis, rank) for axis in axes}
    require(len(found) == len(axes), "names an axis twice in {}", axes)
    return tuple(sorted(found))


def broadcast_sizes(*shapes: Sizes) -> Sizes:
    common = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(common) - len(shape)):
            if size != 1:
                require(size >= 0 and common[axis] in (1, size))
                common[axis] = size
    return tuple(common)


def reshaped(shape: Sizes, wanted: Sequence[int]) -> Sizes:
    """`wanted`, with the size that -1 stands for."""
    count, known = math.prod(shape), math.prod(size for size in wanted if size != -1)
    require(min(wanted, default=0) >= -1 and wanted.count(-1) <= (known > 0))
    sizes = tuple([count // known if size == -1 else size for size in wanted])
    require(math.prod(sizes) == count, "cannot give {} elements the shape {}", count, wanted)
    return sizes


def with_axis(shape: Sizes, axis: int, size: int = 1) -> Sizes:
    axis = normalize_axis(axis, len(shape) + 1)
    return (*shape[:axis], size, *shape[axis:])


def squeezed(shape: Sizes, named: Sequence[int]) -> Sizes:
    axes = [normalize_axis(axis, len(shape)) for axis in named]
    require(all(shape[axis] == 1 for axis in axes))
    return tuple([size for axis, size in enumerate(shape) if (axis not in axes if axes else size != 1)])


def reduced(shape: Sizes, axes: Sizes, keep_dims: bool) -> Sizes:
    return tuple([1 if a in axes else size for a, size in enumerate(shape) if keep_dims or a not in axes])


def concatenated(shapes: Sequence[Sizes], axis: int) -> Sizes:
    require(len({*map(len, shapes)}) == 1)
    axis = normalize_axis(axis, len(shapes[0]))
    require(len({(shape[:axis], shape[axis + 1 :]) for shape in shapes}) == 1)
    return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])


def tiled(shape: Sizes, counts: Sequence[int]) -> Sizes:
    require(len(counts) == len(shape) and min(counts, default=0) >= 0)
    return tuple([size * count for size, count in zip(shape, counts, strict=True)])


def select_condition(condition: Sizes, chosen: Sizes, other: Sizes) -> Sizes:
    """The shape that lets the condition of a `tf.Select` broadcast: a vector picks whole rows."""
    require(chosen == other and condition in ((), chosen[:1], chosen))
    return condition + (1,) * (len(chosen) - len(condition))


def integer_range(start: int, limit: int, step: int) -> range:
    require(start <= limit if step > 0 else step < 0 and start >= limit)
    return range(start, limit, step)


def slice_index(shape: Sizes, starts: Sequence[int], sizes: Sequence[int]) -> Index:
    """What a `tf.Slice` takes."""
    require(len(starts) == len(sizes) == len(shape))
    index = []
    for start, size, full in zip(starts, sizes, shape, strict=True):
        stop = full if size == -1 else start + size
        require(0 <= start <= stop <= full, "cannot take {} to {} of a size of {}", start, stop, full)
        index.append(slice(start, stop))
    return tuple(index)


class Cut(NamedTuple):
    """What a `tf.StridedSlice` does at one axis. All but "new" use up an axis of the operand."""

    kind: Literal["whole", "new", "element", "range"]
    position: int = -1  # in begin, end and strides
    ignores_begin: bool = False
    ignores_end: bool = False


def strided_cuts(op: Operation, rank: int, count: int) -> list[Cut]:
    """The masks of a `tf.StridedSlice` spelled out, given the length of its begin, end and strides."""
    begin, end, ellipsis, new_axis, shrink = (
        op.attribute(f"{name}_mask", 0) for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    require(ellipsis >= 0 and ellipsis.bit_count() <= 1 and not ellipsis >> count)
    cuts, gap = [], count
    for position in range(count):
        bit = 1 << position
        if ellipsis & bit:
            gap = position
        elif new_axis & bit:
            cuts.append(Cut("new", position))
        else:
            cuts.append(Cut("element" if shrink & bit else "range", position, begin & bit > 0, end & bit > 0))
    skipped = rank - sum(cut.kind != "new" for cut in cuts)
    require(skipped >= 0)
    cuts[gap:gap] = [Cut("whole")] * skipped
    return cuts


def strided_index(
    op: Operation, shape: Sizes, starts: Sequence[int], stops: Sequence[int], steps: Sequence[int]
) -> Index:
    """What a `tf.StridedSlice` takes."""
    require(len(starts) == len(stops) == len(steps) and 0 not in steps)
    sizes = iter(shape)
    index: list[int | slice | None] = []
    for kind, at, ignores_begin, ignores_end in strided_cuts(op, len(shape), len(starts)):
        size = 1 if kind == "new" else next(sizes)
        if kind == "element":
            require(steps[at] > 0 and not (ignores_begin and starts[at]))
            require(-size <= starts[at] < size, "index {} is out of range for a size of {}", starts[at], size)
            index.append(starts[at] % size)
        elif kind == "range":
            index.append(
                slice(None if ignores_begin else starts[at], None if ignores_end else stops[at], steps[at])
            )
        else:
            index.append(None if kind == "new" else slice(None))
    return tuple(index)


def window_padding(size: int, window: int, stride: int) -> tuple[int, int]:
    """What "SAME" padding adds before and after an axis. `window` includes any dilation."""
    total = max((-(-size // stride) - 1) * stride + window - size, 0)
    return total // 2, total - total // 2
