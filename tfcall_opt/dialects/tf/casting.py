"""Letting one value stand in for another of a different type."""

from __future__ import annotations

from tfcall_opt.dialects.tf.ops import accepts_any_shape, build_cast, tf
from tfcall_opt.dialects.tf.types import elements_compatible
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import FIT
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.elements import is_numeric
from tfcall_opt.ir.types import TensorType, shapes_compatible


def fitted(new: Value, old: Value, build: Builder | None = None) -> Value:
    """`new`, through a cast if a user of `old` needs that very type, or its dtype."""
    given, wanted = new.type, old.type
    if given is wanted or not isinstance(given, TensorType) or not isinstance(wanted, TensorType):
        return new
    assert old.op is not None
    if elements_compatible(given.element, wanted.element):
        # Between the nodes of a graph there is no place for a cast, and no need.
        if all(accepts_any_shape(user) or user.info.dialect == "tf_executor" for user in old.users()):
            return new
    elif not is_numeric(given.element) or not is_numeric(wanted.element):
        return new
    if not shapes_compatible(given.shape, wanted.shape):
        raise ValueError(f"a {given} cannot replace the {wanted} that {old.op.name} gives")
    if build is None:
        build = Builder.after(new.op) if new.op and new.block is old.block else Builder.before(old.op)
    return build_cast(build, new, wanted)


tf.provide(FIT, fitted)
