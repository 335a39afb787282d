"""Which blocks of a region lie on every path to which others."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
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


def _immediate_dominators(region: Region) -> dict[Block, Block]:
    """For each reachable block but the entry (Lengauer and Tarjan's algorithm, on depth-first numbers)."""
    number: dict[Block, int] = {}
    parent: list[int] = []
    pending = [(region.blocks[0], 0)]
    while pending:
        block, source = pending.pop()
        if block not in number:
            number[block] = len(parent)
            parent.append(source)
            pending += [(successor, number[block]) for successor in block.successors]
    blocks, predecessors = [*number], region.predecessors()
    semi: list[int] = [*range(len(blocks))]
    lowest, dominator, ancestor = semi.copy(), semi.copy(), parent
    waiting: list[list[int]] = [[] for _ in blocks]

    def lowest_above(start: int, done_above: int) -> int:
        """The block of least semidominator on the finished part of the path up from `start`."""
        path = [start]
        while ancestor[path[-1]] > done_above:
            path.append(ancestor[path[-1]])
        for upper, lower in pairwise(reversed(path)):
            lowest[lower] = min(lowest[lower], lowest[upper], key=semi.__getitem__)
            ancestor[lower] = ancestor[upper]
        return lowest[start]

    for current in reversed(range(len(blocks))):
        for below in waiting[current]:
            rival = lowest_above(below, current)
            dominator[below] = rival if semi[rival] < current else current
        if current:
            sources = [number[block] for block in predecessors[blocks[current]] if block in number]
            semi[current] = min(at if at <= current else semi[lowest_above(at, current)] for at in sources)
            waiting[semi[current]].append(current)
    for current in range(1, len(blocks)):
        if dominator[current] != semi[current]:
            dominator[current] = dominator[dominator[current]]
    return {blocks[current]: blocks[dominator[current]] for current in range(1, len(blocks))}


def _dominator_tree_walk(region: Region) -> list[tuple[Block, int]]:
    """Each reachable block with its depth in the dominator tree, directly before those it dominates."""
    order = reachable_blocks(region)
    if len(order) <= 1:
        return [(block, 0) for block in order]
    dominators = _immediate_dominators(region)
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order[1:]:
        children[dominators[block]].append(block)
    walk, pending = [], [(order[0], 0)]
    while pending:
        block, depth = pending.pop()
        walk.append((block, depth))
        pending += [(child, depth + 1) for child in reversed(children[block])]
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
