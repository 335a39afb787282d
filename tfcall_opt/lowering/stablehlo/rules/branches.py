"""Branches. XLA needs every size before it runs, so they must agree in their shapes."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import BRANCHES, IFS
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import I1, element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, Dims, chosen, is_equal
from tfcall_opt.lowering.stablehlo.measures import is_complete
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.bodies import Body, blocks_of, item_of, needing
from tfcall_opt.lowering.stablehlo.rules.elementwise import truth
from tfcall_opt.lowering.stablehlo.rules.lists import is_blank, is_list, listed
from tfcall_opt.rewrite.expressions import need


def _selected(hlo: Hlo, selector: Value, count: int) -> list[Dim] | None:
    """For each branch but the last, whether it is taken, if sizes alone decide that."""
    elements = hlo.measures.elements(selector)
    if elements is None or not is_complete(elements):
        return None
    number = elements.item()
    return (
        [number]
        if element_of(selector.type) is I1
        else [is_equal(number, index) for index in range(count - 1)]
    )


def _either(taken: Sequence[Dim], dims: Sequence[Dim]) -> Dim:
    result = dims[-1]
    for is_taken, dim in zip(taken, dims, strict=False):
        result = chosen(is_taken, dim, result)
    return result


def _joined_shape(hlo: Hlo, bodies: Sequence[Body], values: list[Value], taken: Sequence[Dim] | None) -> Dims:
    """Where sizes choose the branch, `values` are padded or cut to the shape of the one that is taken."""
    shapes, leftovers = [*map(hlo.shape, values)], [each for body in bodies for each in body.leftovers]
    is_outer = all(hlo.measures.is_from_arguments(dim) for dims in shapes for dim in dims)
    if len({*shapes}) == 1:
        return shapes[0]
    if is_outer and taken is not None and len({*map(len, shapes)}) == 1:
        dims = tuple([_either(taken, sizes) for sizes in zip(*shapes, strict=True)])
        for at, (body, own) in enumerate(zip(bodies, shapes, strict=True)):
            edges = {axis: (0, dim - size) for axis, (dim, size) in enumerate(zip(dims, own, strict=True))}
            values[at] = body.last.pad(values[at], 0, edges)
        return dims
    if is_outer and all(hlo.measures.are_alike(shapes[0], dims) for dims in shapes):
        return tuple([hlo.same(*sizes) for sizes in zip(*shapes, strict=True)])
    raise needing(leftovers, "its branches give tensors of different shapes")


@lower(*BRANCHES, "XlaIf")
def branch(hlo: Hlo, selector: Value, *operands: Value) -> list[Value]:
    op, is_if = hlo.source, hlo.source.name not in BRANCHES - IFS
    bodies = [Body(hlo.region(), block, operands) for block in blocks_of(hlo)]
    selector = truth(hlo, selector) if is_if else hlo.reshape(selector, ())
    taken, columns, forms = _selected(hlo, selector, len(bodies)), [], []
    need(all(len(body.given) == len(op.results) for body in bodies), "its branches do not fit its results")
    lists = {at for at in range(len(op.results)) if any(is_list(body.given[at]) for body in bodies)}
    for at in range(len(op.results)):
        written = [body.tensor(at) for body in bodies if not is_blank(body.given[at])]
        values = [
            body.tensor(at, item_of(hlo, written[0]) if written and at in lists else None) for body in bodies
        ]
        forms.append((_joined_shape(hlo, bodies, values, taken), element_of(values[0].type)))
        columns.append(values)
    for index, body in enumerate(bodies):
        body.end.set_operands([values[index] for values in columns])
    results = hlo.several(
        "if" if is_if else "case", forms, selector, regions=[body.region for body in bodies]
    )
    return [
        listed(hlo, result, op.results[at].type) if at in lists else _sizes(hlo, columns[at], taken) or result
        for at, result in enumerate(results)
    ]


def _sizes(hlo: Hlo, values: Sequence[Value], taken: Sequence[Dim] | None) -> Value | None:
    """A result that holds sizes in every branch, if it can be told from sizes which."""
    rows = [
        elements
        for x in values
        if (elements := hlo.measures.elements(x)) is not None and is_complete(elements)
    ]
    if len(rows) < len(values) or len({row.shape for row in rows}) > 1:
        return None
    merged = rows[0].copy()
    for at, dims in enumerate(zip(*[row.flat for row in rows], strict=True)):
        if not all(map(hlo.measures.is_from_arguments, dims)) or (taken is None and len({*dims}) > 1):
            return None
        merged.flat[at] = _either(taken or (), dims)
    return hlo.measures.tensor(merged, element_of(values[0].type), hlo.build)
