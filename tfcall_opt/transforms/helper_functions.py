"""Small functions without effects that a pass adds, and the calls of them."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.ops import PARTITIONED_CALL
from tfcall_opt.dialects.upstream.func.editing import outline
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.symbols import reference_to
from tfcall_opt.ir.types import Type


def private_function(name: str, body: Block, results: Sequence[Value], location: Location) -> Operation:
    """A function, in no module yet, that runs `body` and returns `results`."""
    Builder(body, None, location).create(RETURN, results)
    return outline(Region(body), (), name, location)


def build_call(
    build: Builder, callee: Operation, arguments: Sequence[Value], types: Sequence[Type]
) -> Operation:
    attrs = dict.fromkeys(("config", "config_proto", "executor_type"), StringAttr(""))
    return build.create(PARTITIONED_CALL, arguments, types, {**attrs, "f": reference_to(callee)})
