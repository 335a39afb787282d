"""Rewrites of onnx ops that leave fewer of them, or the fused ones that runtimes are fast on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy

from tfcall_opt.dialects.tf.shapes.lattice import refined
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.layout import moves_elements
from tfcall_opt.lowering.onnx import folding
from tfcall_opt.lowering.onnx.loops import drop_unneeded
from tfcall_opt.lowering.onnx.operators import END, Onnx, Settings, made_by
from tfcall_opt.rewrite.expressions import CannotError, attempt
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter
from tfcall_opt.transforms.merging import Merger

# Gives what stands for the op's one result, or None.
Tidier = Callable[[Onnx, Operation], Value | None]


class Tidiers:
    def __init__(self) -> None:
        self._listed: list[tuple[str, Tidier]] = []

    def __call__(self, names: str) -> Callable[[Tidier], Tidier]:
        def register(tidier: Tidier) -> Tidier:
            self._listed += [(f"onnx.{name}", tidier) for name in names.split()]
            return tidier

        return register

    def add_to(self, patterns: PatternSet, settings: Settings) -> None:
        for name, tidier in self._listed:
            patterns.rewrites(name)(partial(_apply, tidier, settings))


def _apply(tidier: Tidier, settings: Settings, op: Operation, rewriter: Rewriter) -> bool:
    try:
        (value,) = attempt(Onnx(rewriter.before(op), op, settings), tidier, op)
    except CannotError:
        return False
    if not value.uses and value.op and not value.op.info.is_constant:
        value.type = refined(value.type, op.result.type)
    rewriter.replace(op, [value])
    return True


def tidy(function: Operation, context: Context, settings: Settings, *more: Tidiers) -> None:
    patterns = PatternSet()
    patterns.rewrites("onnx.Loop")(lambda loop, _: drop_unneeded(loop, context))
    for tidiers in (_tidies, *more):
        tidiers.add_to(patterns, settings)
    while True:
        merger = Merger(context)
        canonicalize(function, context, GreedyOptions(1, patterns=(PatternSet(),)))
        merger.run(function)
        count = len(function.walk())
        canonicalize(function, context, GreedyOptions(patterns=(patterns,)))
        if len(function.walk()) == count:
            return


_tidies = Tidiers()


@_tidies("Cast")
def _cast_twice(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Cast")
    if inner is None:
        return None
    first, middle = inner.operands[0].type.dtype, inner.result.type.dtype
    is_exact = first.kind == "b" or (
        numpy.can_cast(first, middle) and (first.kind == middle.kind or first.itemsize < middle.itemsize)
    )
    if (
        not is_exact
        or "O" in (middle.kind, op.result.type.dtype.kind)
        or inner.operands[0].constant() is not None
    ):
        return None
    return onnx.cast(inner.operands[0], op.result) if first.kind != "f" or middle.kind == "f" else None


@_tidies("Not")
def _negated_twice(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Not")
    return inner.operands[0] if inner else None


@_tidies("Where")
def _choice_by_negation(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Not")
    return onnx.Where(inner.operands[0], op.operands[2], op.operands[1]) if inner else None


@_tidies("Transpose")
def _transposed_twice(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Transpose")
    if inner is None:
        return None
    return onnx.transposed(
        inner.operands[0], [inner.attribute("perm")[axis] for axis in op.attribute("perm")]
    )


def _axes(onnx: Onnx, op: Operation, rank: int) -> list[int] | None:
    axes = onnx.given(op, "axes")
    return sorted(axis % rank for axis in axes) if isinstance(axes, list) and rank else None


@_tidies("Squeeze Unsqueeze")
def _undone(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Unsqueeze" if op.name == "onnx.Squeeze" else "onnx.Squeeze")
    rank = max(len(value.type.shape or ()) for value in (op.operands[0], op.result))
    is_undone = inner and (axes := _axes(onnx, op, rank)) and axes == _axes(onnx, inner, rank)
    return inner.operands[0] if inner and is_undone else None


@_tidies("Squeeze")
def _one_picked(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Gather")
    if inner is None or onnx.given(op, "axes") != [axis := inner.attribute("axis", 0)] or axis < 0:
        return None
    indices = inner.operands[1].constant()
    return (
        None
        if indices is None or indices.shape != (1,)
        else onnx.Gather(inner.operands[0], indices[0], axis=axis)
    )


@_tidies("Slice")
def _reversed_twice(onnx: Onnx, op: Operation) -> Value | None:
    inner = made_by(op.operands[0], "onnx.Slice")
    axes = reversed_axes(onnx, op)
    return inner.operands[0] if inner and axes and axes == reversed_axes(onnx, inner) else None


def reversed_axes(onnx: Onnx, op: Operation) -> list[int] | None:
    """Those of a slice that only reverses."""
    starts, ends, steps = (onnx.given(op, name) for name in ("starts", "ends", "steps"))
    if not isinstance(steps, list) or not starts == steps == [-1] * len(steps) or ends != [-END] * len(steps):
        return None
    return _axes(onnx, op, len(op.result.type.shape or ()))


def _only_reshapes(op: Operation) -> bool:
    if op.name == "onnx.Transpose":
        return not moves_elements(op.operands[0].type.shape, op.attribute("perm"))
    return op.name in ("onnx.Reshape", "onnx.Squeeze", "onnx.Unsqueeze", "onnx.Flatten")


def _reshaped_directly(onnx: Onnx, op: Operation) -> Value | None:
    """A row of reshapes is one, and a transpose that moves nothing is a reshape."""
    x, wanted = op.operands[0], op.result.type.shape
    if not _only_reshapes(op) or wanted is None or wanted.count(None) > 1 or 0 in wanted:
        return None
    source = x.op.operands[0] if x.op and _only_reshapes(x.op) else x
    if source.type.shape == wanted:
        return source
    if source is x and op.name != "onnx.Transpose":
        return None
    return onnx.Reshape(source, [-1 if size is None else size for size in wanted])


@_tidies("Shape")
def _fixed_shape(onnx: Onnx, op: Operation) -> Value | None:
    shape = op.operands[0].type.shape
    part = None if shape is None else shape[op.attribute("start") : op.attribute("end")]
    return None if part is None or None in part else onnx.constant(part, "int64")


_tidies(folding.COMPUTING)(folding.computed)
# For after the layout is decided: these would hide transposes from it, or arrange a weight twice.
finishing = Tidiers()
finishing(folding.MOVING)(folding.rearranged)
finishing("Reshape Squeeze Transpose Unsqueeze")(_reshaped_directly)
