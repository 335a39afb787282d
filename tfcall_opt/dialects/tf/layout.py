"""Which axis of an image holds the channels: the one reader of `data_format`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Attributed(Protocol):
    def attribute(self, name: str, default: Any = None) -> Any: ...


class Layout(Enum):
    """The batch comes first. The axes of space, however many, come before or after the channels."""

    CHANNELS_LAST = "NHWC"
    CHANNELS_FIRST = "NCHW"

    def channel_axis(self, rank: int | None = None) -> int:
        """Without a rank, the last axis is -1."""
        return 1 if self is Layout.CHANNELS_FIRST else (rank or 0) - 1

    def spatial(self, per_axis: Sequence[T]) -> Sequence[T]:
        """Of sizes, strides or the like, those for the axes of space."""
        return per_axis[2:] if self is Layout.CHANNELS_FIRST else per_axis[1:-1]

    def arranged(self, batch: T, space: Iterable[T], channels: T) -> tuple[T, ...]:
        return (batch, channels, *space) if self is Layout.CHANNELS_FIRST else (batch, *space, channels)

    def permutation_to(self, other: Layout, rank: int) -> tuple[int, ...]:
        """The operand of the `tf.Transpose` that takes a tensor from this layout to the other."""
        return other.arranged(0, self.spatial(range(rank)), self.channel_axis(rank))

    def data_format(self, rank: int = 4) -> str:
        """The attribute's value. `tf.BiasAdd` takes that of rank 4 at any rank."""
        return "".join(self.arranged("N", "DHW"[5 - rank :], "C"))


_LAYOUTS = {
    name: layout for layout in Layout for name in (layout.name, layout.data_format(4), layout.data_format(5))
}


def layout_of(op: Attributed) -> Layout | None:
    """Channels last for an op that has no `data_format`. None for any other, such as `NCHW_VECT_C`."""
    stated = op.attribute("data_format", "NHWC")
    return _LAYOUTS.get(stated) if isinstance(stated, str) else None


def layout_rank(op: Attributed) -> int:
    """The number of axes that its `data_format` names, or four."""
    return 5 if op.attribute("data_format", "NHWC") in [layout.data_format(5) for layout in Layout] else 4
