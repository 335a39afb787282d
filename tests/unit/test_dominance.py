import random

import pytest

from tfcall_opt.analysis.dominance import dominating_scopes
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.ir.opinfo import OpInfo


def reached(entry, without):
    found, pending = set(), [entry]
    while pending:
        block = pending.pop()
        if block is not without and block not in found:
            found.add(block)
            pending += block.successors
    return found


@pytest.mark.parametrize("count", [2, 5, 9, 16])
def test_a_block_sees_those_that_every_path_to_it_passes(count):
    rng = random.Random(count)
    for _ in range(150):
        blocks = [Block() for _ in range(count)]
        for block in blocks:
            block.append(
                Operation(OpInfo("any.jump", None), successors=rng.choices(blocks[1:], k=rng.randint(1, 2)))
            )
        scope, seen = {}, {}
        for block in dominating_scopes(Region(*blocks), scope):
            scope[block] = None
            seen[block] = set(scope)
        everything = reached(blocks[0], None)
        avoiding = {other: reached(blocks[0], other) for other in everything}
        assert seen == {
            block: {other for other in everything if block not in avoiding[other]} for block in everything
        }
