"""Which blocks of a region lie on every path to which others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from tfcall_opt.ir.core import Block, Region

K = TypeVar("K")
V = TypeVar("V")


def reachable_blocks(region: Region) -> list[Block]:
    """The blocks that the entry reaches, each before its successors except along a loop."""
    if not region.blocks:
        return []
    entry = region.blocks[0]
    finished, seen, path = [], {entry}, [(entry, iter(entry.successors))]
    while path:
        successors = path[-1][1]
        successor = next((candidate for candidate in successors if candidate not in seen), None)
        if successor is None:
            finished.append(path.pop()[0])
        else:
            seen.add(successor)
            path.append((successor, iter(successor.successors)))
    return finished[::-1]


def _dominator_tree_walk(region: Region) -> list[tuple[Block, int]]:
    """Each reachable block with its depth in the dominator tree, directly before those it dominates."""
    order = reachable_blocks(region)
    if len(order) <= 1:
        return [(block, 0) for block in order]
    rank = {block: index for index, block in enumerate(order)}
    predecessors = region.predecessors()
    dominator = {0: 0}
    changed = True
    while changed:
        changed = False
        for index, block in enumerate(order[1:], 1):
            common, *others = [
                rank[source] for source in predecessors[block] if rank.get(source) in dominator
            ]
            for other in others:
                while other != common:
                    common, other = min(common, other), dominator[max(common, other)]
            changed |= dominator.get(index) != common
            dominator[index] = common
    children: list[list[int]] = [[] for _ in order]
    for index in range(1, len(order)):
        children[dominator[index]].append(index)
    walk, pending = [], [(0, 0)]
    while pending:
        index, depth = pending.pop()
        walk.append((order[index], depth))
        pending += [(child, depth + 1) for child in reversed(children[index])]
    return walk


def dominating_scopes(region: Region, scope: dict[K, V]) -> Iterator[Block]:
    """Each reachable block. While it is visited, `scope` holds only what its dominators added to it."""
    marks: list[int] = []
    for block, depth in _dominator_tree_walk(region):
        if depth < len(marks):
            forget_since(scope, marks[depth])
        marks[depth:] = [len(scope)]
        yield block
    if marks:
        forget_since(scope, marks[0])


def forget_since(scope: dict[K, V], count: int) -> None:
    while len(scope) > count:
        scope.popitem()
