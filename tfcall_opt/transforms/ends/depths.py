"""How deep in v1 loops and conditionals each node of a graph is. Only those outside are there once a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

Node = TypeVar("Node")


class Depth(NamedTuple):
    loops: int = 0
    branches: int = 0


OUTSIDE = Depth()
_STEPS = {
    "Enter": Depth(loops=1),
    "Exit": Depth(loops=-1),
    "Switch": Depth(branches=1),
    "_SwitchN": Depth(branches=1),
    "Merge": Depth(branches=-1),
}


def depths_of(
    nodes: Iterable[Node], kind: Callable[[Node], str], sources: Callable[[Node], list[Node]]
) -> dict[Node, Depth]:
    """Of their results. Each node is after its sources, and `kind` gives its op as TensorFlow names it."""
    depths: dict[Node, Depth] = {}
    for node in nodes:
        inputs, step = sources(node), _STEPS.get(kind(node).removeprefix("Ref"), OUTSIDE)
        # A loop's own Switch and Merge are no conditional.
        if step.branches and any(
            "LoopCond" in kind(each) or "NextIteration" in kind(each) for each in inputs
        ):
            step = OUTSIDE
        deepest = map(max, zip(OUTSIDE, *[depths.get(source, OUTSIDE) for source in inputs], strict=True))
        depths[node] = Depth(*[max(depth + more, 0) for depth, more in zip(deepest, step, strict=True)])
    return depths
