"""Branches that are decided, and blocks that are only steps on the way."""

from __future__ import annotations

from tfcall_opt.dialects.upstream.cf.ops import BRANCH, CF_BRANCHING, case_values, cf, retarget
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Value
from tfcall_opt.rewrite.folding import constant_int
from tfcall_opt.rewrite.rewriter import Rewriter


def _take(branch: Operation, successor: int, rewriter: Rewriter) -> None:
    values, target = CF_BRANCHING.values(branch, successor), branch.successors[successor]
    rewriter.before(branch).create(BRANCH, values, successors=[target])
    rewriter.erase(branch)


@cf.canonicalizes("br")
def merge_only_successor(branch: Operation, rewriter: Rewriter) -> bool:
    block, (successor,) = branch.block, branch.successors
    if block is None or successor is block or rewriter.incoming_edges(successor) != 1:
        return False
    if any(isinstance(value, BlockArgument) and value.owner is successor for value in branch.operands):
        return False
    for argument, value in zip(successor.arguments, branch.operands, strict=True):
        rewriter.replace_uses(argument, value)
    rewriter.erase(branch)
    rewriter.merge_blocks(successor, block)
    return True


def _beyond(block: Block, values: list[Value]) -> tuple[Block, list[Value]] | None:
    """Where a block leads that does nothing but branch on, unless that is around an empty loop."""
    only = block.first
    if only is None or only.info is not BRANCH:
        return None
    if any(user is not only for argument in block.arguments for user in argument.users()):
        return None
    seen, current = {block}, only.successors[0]
    while current not in seen and current.first is not None and current.first.info is BRANCH:
        seen.add(current)
        current = current.first.successors[0]
    if current in seen:
        return None
    given: dict[Value, Value] = dict(zip(block.arguments, values, strict=True))
    return only.successors[0], [given.get(value, value) for value in only.operands]


@cf.canonicalizes("cond_br", "switch")
def take_known_edge(branch: Operation, rewriter: Rewriter) -> bool:
    selector = constant_int(branch.operands[0])
    edges = {(block, *CF_BRANCHING.values(branch, index)) for index, block in enumerate(branch.successors)}
    if len(edges) == 1:
        _take(branch, 0, rewriter)
    elif selector is None:
        return False
    elif branch.name == "cf.cond_br":
        _take(branch, 1 - selector, rewriter)
    else:
        cases = case_values(branch)
        _take(branch, 1 + cases.index(selector) if selector in cases else 0, rewriter)
    return True


@cf.canonicalizes("br", "cond_br", "switch")
def skip_empty_blocks(branch: Operation, rewriter: Rewriter) -> bool:
    changed = False
    for index, block in enumerate(branch.successors):
        if block is not branch.block and (target := _beyond(block, CF_BRANCHING.values(branch, index))):
            rewriter.count_edges(branch, -1)
            retarget(branch, index, *target)
            rewriter.count_edges(branch, 1)
            rewriter.revisit(branch)
            changed = True
    return changed


@cf.canonicalizes("assert")
def drop_true_assertion(assertion: Operation, rewriter: Rewriter) -> bool:
    if constant_int(assertion.operands[0]) != 1:
        return False
    rewriter.erase(assertion)
    return True
