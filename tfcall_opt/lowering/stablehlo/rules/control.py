"""Branches, loops and calls. A rule copies the bodies and converts the copies, so it may still give up.

XLA needs every size before it runs. So branches must agree in their shapes, and a loop must keep them.
"""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import BRANCHES, IFS, LOOPS, bodies_of, passed_values
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.symbols import reference_to
from tfcall_opt.ir.types import I1, TensorType, element_of
from tfcall_opt.lowering.stablehlo.formulas import Axis, Dim, Dims, as_atom, chosen, is_equal, substituted
from tfcall_opt.lowering.stablehlo.measures import is_complete
from tfcall_opt.lowering.stablehlo.operators import Callee, Hlo, Settings, are_fixed, lower, tensor_of
from tfcall_opt.lowering.stablehlo.rules.elementwise import truth
from tfcall_opt.lowering.stablehlo.rules.lists import LIST_MAKERS, Form, buffer_of, is_blank, is_list, listed
from tfcall_opt.rewrite.conversion import Leftover
from tfcall_opt.rewrite.expressions import CannotError, need

CALLS = "func.call PartitionedCall StatefulPartitionedCall LegacyCall"
_TRUTH = TensorType((), I1)


def checked_bodies(hlo: Hlo, bodies: Sequence[Region]) -> list[Block]:
    around = hlo.settings.around
    need(bool(bodies), "we cannot look inside what it runs")
    need(all(len(body.blocks) == 1 for body in bodies), "what it runs has several blocks")
    need(not any(body in around for body in bodies), "it is recursive")
    need(len(around) < MAX_REGION_DEPTH // 4, "it is nested too deep")
    return [body.blocks[0] for body in bodies]


def _blocks(hlo: Hlo) -> list[Block]:
    return checked_bodies(hlo, bodies_of(hlo.source, hlo.context.symbols))


def _within(hlo: Hlo, source: Block) -> Settings:
    assert source.region is not None
    return hlo.settings._replace(around=(*hlo.settings.around, source.region))


def _copied(source: Block, arguments: Sequence[Value], block: Block, anchor: Operation | None) -> list[Value]:
    """All but the terminator. Gives what that takes."""
    copies: dict[Value, Value] = dict(zip(source.arguments, arguments, strict=False))
    for op in source.ops()[:-1]:
        block.insert(clone_op(op, copies), anchor)
    return [copies.get(value, value) for value in source.terminator.operands]


def _needing(leftovers: Sequence[Leftover], otherwise: str) -> CannotError:
    """What could not be converted inside is the likelier cause."""
    for op, reason in leftovers:
        if op.name not in LIST_MAKERS:
            return CannotError(f"it needs {op.name}, and {reason}")
    return CannotError(otherwise)


class Body:
    """A new region, filled with a converted copy of `source`. `arguments` stand for those of that."""

    def __init__(
        self, inner: Hlo, source: Block, arguments: Sequence[Value], *, is_test: bool = False
    ) -> None:
        block = need(inner.build.block, "")
        given = _copied(source, arguments, block, None)
        inner.give(*([inner.tf.ToBool(given[0], types=[_TRUTH])] if is_test else given))
        self.region = inner
        self.leftovers = inner.settings.convert_block(block, _within(inner, source))
        self.end = block.terminator
        # For ops just before the end.
        self.last = inner.using(Hlo, Builder.before(self.end))

    @property
    def given(self) -> list[Value]:
        return self.end.operands

    def tensor(self, at: int, item: Form | None = None) -> Value:
        """A result, or its buffer."""
        value = self.given[at]
        try:
            value = buffer_of(self.last, value, item) if is_list(value) else value
            self.last.shape(value)
        except CannotError as error:
            raise _needing(self.leftovers, str(error)) from None
        return value


def _item(hlo: Hlo, buffer: Value) -> Form:
    dims, element = hlo.form(buffer)
    return dims[1:], element


def _selected(hlo: Hlo, selector: Value, count: int) -> list[Dim] | None:
    """For each branch but the last, whether it is taken, if sizes alone decide that."""
    elements = hlo.measures.elements(selector)
    if elements is None or not is_complete(elements):
        return None
    number = elements.item()
    return [number] if hlo.source.name in IFS else [is_equal(number, index) for index in range(count - 1)]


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
    raise _needing(leftovers, "its branches give tensors of different shapes")


@lower(*BRANCHES, "XlaIf")
def branch(hlo: Hlo, selector: Value, *operands: Value) -> list[Value]:
    op, is_if = hlo.source, hlo.source.name not in BRANCHES - IFS
    bodies = [Body(hlo.region(), block, operands) for block in _blocks(hlo)]
    selector = truth(hlo, selector) if is_if else hlo.reshape(selector, ())
    taken, columns, forms = _selected(hlo, selector, len(bodies)), [], []
    need(all(len(body.given) == len(op.results) for body in bodies), "its branches do not fit its results")
    lists = {at for at in range(len(op.results)) if any(is_list(body.given[at]) for body in bodies)}
    for at in range(len(op.results)):
        written = [body.tensor(at) for body in bodies if not is_blank(body.given[at])]
        values = [
            body.tensor(at, _item(hlo, written[0]) if written and at in lists else None) for body in bodies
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


def _round(
    hlo: Hlo, source: Block, firsts: Sequence[Value], carried: dict[int, Value], *, is_test: bool = False
) -> Body:
    """`carried` has the tensors that start the loop, by position. Other arguments do not change."""
    inner, arguments = hlo.body(*map(hlo.form, carried.values())), [*firsts]
    for at, argument in zip(carried, inner.arguments, strict=True):
        arguments[at] = listed(inner, argument, firsts[at].type) if is_list(firsts[at]) else argument
    return Body(inner, source, arguments, is_test=is_test)


def _starting(hlo: Hlo, source: Block, firsts: Sequence[Value]) -> dict[int, Value]:
    """The first tensor of each value that changes. A trial of one round tells the items of blank lists."""
    given = [*map(before_identities, source.terminator.operands)]
    need(len(given) == len(firsts) == len(source.arguments), "its body does not fit its operands")
    varying = [at for at, argument in enumerate(source.arguments) if given[at] is not argument]
    carried = {
        at: buffer_of(hlo, firsts[at]) if is_list(firsts[at]) else firsts[at]
        for at in varying
        if not is_blank(firsts[at])
    }
    if len(carried) < len(varying):
        trial = _round(hlo, source, firsts, carried)
        for at in {*varying} - {*carried}:
            dims, element = _item(hlo, trial.tensor(at))
            if not all(map(hlo.measures.is_from_arguments, dims)):
                raise _needing(trial.leftovers, "the shape of a list's items depends on data")
            carried[at] = buffer_of(hlo, firsts[at], (dims, element))
        trial.region.build.abandon()
    return dict(sorted(carried.items()))


@lower(*LOOPS, "XlaWhile")
def loop(hlo: Hlo, *firsts: Value) -> list[Value]:
    condition, source = _blocks(hlo)
    carried = _starting(hlo, source, firsts)
    body, test = _round(hlo, source, firsts, carried), _round(hlo, condition, firsts, carried, is_test=True)
    following = [body.tensor(at, _item(hlo, first)) for at, first in carried.items()]
    for first, value in zip(carried.values(), following, strict=True):
        if not hlo.measures.are_alike(hlo.shape(first), hlo.shape(value)):
            raise _needing(body.leftovers, "a value changes its shape from round to round")
    body.end.set_operands(following)
    forms, results = [*map(hlo.form, carried.values())], [*firsts]
    lasts = hlo.several("while", forms, *carried.values(), regions=[test.region, body.region])
    for at, last in zip(carried, lasts, strict=True):
        results[at] = listed(hlo, last, hlo.source.results[at].type) if is_list(firsts[at]) else last
    return results


def _converted(hlo: Hlo, source: Block, operands: Sequence[Value]) -> Callee:
    """Refinement gives a function one set of sizes, so each call with open ones has a copy to itself."""
    assert source.region is not None and source.region.op is not None
    types = tuple([tensor_of(*hlo.form(x)) for x in operands])
    if known := hlo.settings.callees.get((source.region, types)):
        return known
    function = hlo.build.function(source.region.op.attribute("sym_name"), *types)
    block = need(function.block, "")
    function.returns(*_copied(source, function.arguments, block, block.terminator))
    copy = need(block.terminator.parent, "")
    callee, leftovers = hlo.settings.convert_function(copy, _within(hlo, source))
    need(not leftovers, "")
    if are_fixed(*callee.arguments):
        hlo.settings.callees[source.region, types] = callee
    return callee


@lower(CALLS)
def call(hlo: Hlo, *_: Value) -> list[Value]:
    operands = passed_values(hlo.source)
    callee = _converted(hlo, _blocks(hlo)[0], operands)
    sizes = {
        as_atom(dim): size
        for dims, x in zip(callee.arguments, operands, strict=True)
        for dim, size in zip(dims, hlo.shape(x), strict=True)
    }

    def outer(axis: Axis) -> Dim:
        return sizes[axis]

    types = callee.function.body.terminator.operand_types
    results = hlo.build.op("func.call", *operands, types=types, callee=reference_to(callee.function))
    hlo.settings.calls.add(need(hlo.source.prev, ""))
    for result, dims in zip(results, callee.results, strict=True):
        hlo.measures.note_shape(result, [substituted(dim, outer) for dim in dims])
    return results


@lower(CALLS)
def inlined(hlo: Hlo, *_: Value) -> list[Value]:
    """For one that takes sizes or lists, which only its caller knows."""
    [source] = _blocks(hlo)
    body = Body(hlo.region(), source, passed_values(hlo.source))
    given, block = [*body.given], need(body.region.build.block, "")
    if any(op.name not in LIST_MAKERS for op, _ in body.leftovers):
        raise _needing(body.leftovers, "")
    body.end.erase()
    need(hlo.build.block, "").splice(block, hlo.source)
    return given
