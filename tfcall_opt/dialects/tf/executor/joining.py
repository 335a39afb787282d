"""Reading a graph as one island, for a pipeline that begins by lifting it.

An island for each node would triple the ops to build, verify and take apart again. So the nodes of repeated
lines are read without theirs. They get them after all, unless lifting would keep every node,
whichever of the graph's results are used.
"""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.executor.islands import island_around, island_of
from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, ISLAND, YIELD, data_operands, wrapped_op
from tfcall_opt.dialects.tf.executor.pruning import Outline, edges_decide_effects
from tfcall_opt.dialects.tf.state.aliases import separate_states
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.syntax.parser import Parser


def add_island(op: Operation, block: Block) -> Sequence[Value]:
    return block.insert(island_around(op), None).results


class BareNodes:
    """The ops of one graph that stand in it without an island."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._depth = parser.region_depth + 1
        # What stands in for the control result of each one's island.
        self.controls: dict[Operation, Value] = {}

    def add(self, op: Operation, block: Block) -> Sequence[Value]:
        if self._parser.region_depth != self._depth or op.info.is_terminator:
            return add_island(op, block)
        control = self.controls[block.insert(op, None)] = Value(CONTROL, None, 0)
        return [*op.results, control]

    def settle(self, region: Region) -> None:
        """Make the graph valid. It is one block that ends with a fetch."""
        *nodes, fetch = region.blocks[0].ops()
        if self._can_join(nodes, fetch) and not self._needs_edges(nodes, fetch):
            self._join(nodes, fetch, region)
        else:
            self._give_islands()

    def _can_join(self, nodes: list[Operation], fetch: Operation) -> bool:
        """Whether each node is one op that something needs. Faults must stay for the verifier to find."""
        defined: set[Value] = set()
        for node in nodes:
            control = self.controls.get(node)
            if control is None:
                is_wrapper = node.info is ISLAND and len(node.regions) == len(node.regions[0].blocks) == 1
                if not is_wrapper or not _is_plain_island(node) or not defined.issuperset(node.operands):
                    return False
                control = node.results[-1]
            elif node.results and node.results[0].type is CONTROL:
                return False
            if control.uses:
                if any(
                    user.info not in (ISLAND, FETCH) or user.block is not fetch.block
                    for user, _ in control.uses
                ):
                    return False
                defined.add(control)
            elif not node.is_used():
                return False
        return bool(nodes) and defined.issuperset(fetch.operands[len(data_operands(fetch)) :])

    def _needs_edges(self, nodes: list[Operation], fetch: Operation) -> bool:
        fetched, outlines = {*fetch.operands}, []
        for node in nodes:
            control = self.controls.get(node)
            op, control = (node, control) if control else (node.body.ops()[0], node.results[-1])
            if control.uses or op.info.effects != "none" or op.attrs.symbols:
                outlines.append(
                    Outline(op.info, bool(op.attrs.symbols), bool(control.uses), control in fetched)
                )
        return edges_decide_effects(outlines, len(data_operands(fetch)))

    def _join(self, nodes: list[Operation], fetch: Operation, region: Region) -> None:
        for node in nodes:
            if node not in self.controls:
                _unwrap(node)
            elif node.results and len(uses := node.results[0].uses) > 1:
                # Lifting an island reverses the order of its uses, and passes visit users in that order.
                node.results[0].uses = dict.fromkeys(reversed(uses))
        data, body = data_operands(fetch), region.take_blocks()[0]
        fetch.detach()
        island = island_of(body, data, (), fetch.location)
        fetch.set_operands(island.results)
        separate_states(body.ops())
        region.insert([graph := Block()])
        graph.append(island)
        graph.append(fetch)

    def _give_islands(self) -> None:
        for op, control in self.controls.items():
            block, following = op.block, op.next
            assert block is not None
            uses = [result.uses for result in (*op.results, control)]
            for result in op.results:
                result.uses = {}
            for result, taken in zip(block.insert(island_around(op), following).results, uses, strict=True):
                result.uses = taken
                for user, index in taken:
                    user.operands[index] = result


def _is_plain_island(island: Operation) -> bool:
    """Whether it is as `wraps` makes it, which leaves no room for a fault but in its op."""
    op, end = wrapped_op(island), island.body.last
    return (
        op is not None
        and end is not None
        and end.info is YIELD
        and not (op.info.is_terminator or island.body.arguments or island.attrs or end.attrs)
        and island.result_types == (*op.result_types, CONTROL)
        and CONTROL not in op.result_types
    )


def _unwrap(island: Operation) -> None:
    op = island.body.ops()[0]
    island.body.terminator.erase()
    for outer, inner in zip(island.results, op.results, strict=False):
        outer.replace_uses(inner)
    op.insert_before(island)
    island.discard()
