"""Small functions that a pass builds op by op."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.upstream.func.editing import outline
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.locations import Location


def private_function(name: str, body: Block, results: Sequence[Value], location: Location) -> Operation:
    """A function, in no module yet, that runs `body` and returns `results`."""
    Builder(body, None, location).create(RETURN, results)
    return outline(Region(body), (), name, location)
