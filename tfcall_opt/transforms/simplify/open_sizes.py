"""Telling the user where arithmetic on shapes stays only because an input's size is open."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from tfcall_opt.dialects.tf.shapes.facts import Facts, type_fact
from tfcall_opt.dialects.tf.shapes.rules import inferred_facts
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError, known
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.transforms.simplify.input_shapes import argument_names

_QUERIES = ("tf.Shape", "tf.ShapeN", "tf.Size")
# Stands for an open size. Most windows fit into it, and most strides divide it.
_TRIAL_SIZE = 192


class OpenSizes(Diagnostic):
    """A remark that holds only until the next `--simplify`."""


def remarks_on_open_sizes(module: Operation) -> Iterator[OpenSizes]:
    for function in module.body:
        if not has_body(function) or visibility(function) != "public":
            continue
        facts, examples = Facts(), []
        for argument, names in zip(function.body.arguments, argument_names(function), strict=False):
            if names and None in (shape := argument.type.shape or ()):
                sizes = [_TRIAL_SIZE if size is None else size for size in shape]
                facts[argument] = type_fact(TensorType(tuple(sizes), element_of(argument.type)))
                examples.append(
                    f"{names[0]}:{'x'.join(['N' if size is None else str(size) for size in shape])}"
                )
        if examples and (query := _first_answered(function, facts)):
            message = (
                "arithmetic on shapes stays because an input has an open size; it goes with"
                f" --simplify=input-shapes={','.join(examples)}, with a number for each N"
            )
            yield OpenSizes("remark", message, query.location)


def _first_answered(function: Operation, facts: Facts) -> Operation | None:
    ops = function.body.ops()
    last = max([at for at, op in enumerate(ops) if op.name in _QUERIES], default=-1)
    for op in ops[: last + 1]:
        if op.name in _QUERIES and known(facts[op.operands[0]].shape) is not None:
            return op
        with suppress(ContradictionError):
            facts.update(zip(op.results, inferred_facts(op, facts), strict=False))
    return None
