"""The ops that stand for a variable, table or queue, and what tells one such thing from another."""

from __future__ import annotations

from functools import cache

from tfcall_opt.ir.attributes import DictAttr, StringAttr
from tfcall_opt.ops.opdefs import op_def

# Each handle with this name is to a thing of its own.
ANONYMOUS_NAME = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
# A container, and a name in it.
StateName = tuple[str, str]


@cache
def owns_state(op: str) -> bool:
    """Whether it gives a handle or reference to a thing that `shared_name` names. `op` is without "tf."."""
    definition = op_def(op)
    return bool(
        definition
        and "shared_name" in definition.attrs
        and definition.outputs
        and (definition.outputs[0].is_ref or definition.outputs[0].type == "resource")
    )


def state_name(op: str, attrs: DictAttr) -> StateName | None:
    """What identifies the thing that such an op stands for, if other ops can stand for it too."""
    name, container = attrs.get("shared_name"), attrs.get("container")
    if not isinstance(name, StringAttr) or name.value in ("", ANONYMOUS_NAME) or not owns_state(op):
        return None
    return container.value if isinstance(container, StringAttr) else "", name.value
