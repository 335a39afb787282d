"""The frames of v1 loops. A node's inputs must all be in one, but passes share constants across them."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.formats.tensorflow.definitions import BACK_EDGES
from tfcall_opt.formats.tensorflow.write.nodes import Claim, Node


def is_free_constant(node: Node) -> bool:
    """It is never dead, and in no loop."""
    return node.kind.op == "Const" and not node.controls


def with_constants_in_frames(nodes: Sequence[Node]) -> list[Node]:
    """`nodes`, and before each in a loop that uses a constant from outside, a copy that is in the loop."""
    depths: dict[Node, int] = {}
    placed: list[Node] = []
    for node in nodes:
        op = node.kind.op.removeprefix("Ref")
        inside = [
            source for source in node.sources() if depths.get(source) and source.kind.op not in BACK_EDGES
        ]
        for position, (source, _) in enumerate(node.inputs if inside else ()):
            if is_free_constant(source):
                copy = Node(source.kind, [], source.types, source.location, source.name, Claim.MADE_UP)
                copy.controls, node.inputs[position] = inside[:1], (copy, 0)
                placed.append(copy)
        depths[node] = (
            max([depths[source] for source in inside], default=0) + (op == "Enter") - (op == "Exit")
        )
        placed.append(node)
    return placed
