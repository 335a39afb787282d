from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.executor.islands import island_of
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.pruning import unfetched_nodes
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.pipeline.base import Pass


class CoarsenIslands(Pass, name="tf-executor-island-coarsening", anchor="func.func"):
    """Merge all the islands that a graph's fetch needs into one, which canonicalize can lift out.

    A graph with v1 control flow is left alone: there, an island runs or not as a whole.
    """

    works_on = ("tf_executor.graph",)

    def run(self, function: Operation) -> None:
        for graph in function.find("tf_executor.graph"):
            if v1_control_flow(graph) is None:
                unfetched = {*unfetched_nodes(graph)}
                islands = [node for node in graph.body.ops()[:-1] if node not in unfetched]
                if len(islands) > 1:
                    _merge(islands)
                    self.statistics["islands-merged"] += len(islands) - 1


def _merge(islands: Sequence[Operation]) -> None:
    """Any node between them is one that none of them needs, so they can all move up to the first."""
    members, body = {*islands}, Block()
    for island in islands:
        island.set_operands(())
    handed_out: list[tuple[Value, Value]] = []
    for island in islands:
        end = island.body.terminator
        for result, value in zip(island.results, end.operands, strict=False):
            for user, index in [*result.uses]:
                if any(ancestor in members for ancestor in user.ancestors()):
                    user.set_operand(index, value)
            if result.uses:
                handed_out.append((result, value))
        end.erase()
        body.splice(island.body, None)
    merged = island_of(body, [value for _, value in handed_out], (), islands[0].location)
    merged.insert_before(islands[0])
    for (old, _), new in zip(handed_out, merged.results, strict=False):
        old.replace_uses(new)
    for island in islands:
        island.results[-1].replace_uses(merged.results[-1])
        island.erase()
    control = merged.results[-1]
    for user in dict.fromkeys(control.users()):
        user.set_operands([*[value for value in user.operands if value is not control], control])
