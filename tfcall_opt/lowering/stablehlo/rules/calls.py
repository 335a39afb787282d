"""The calls that flattening left."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import passed_values
from tfcall_opt.ir.core import Block, Value
from tfcall_opt.ir.symbols import reference_to, symbol_name
from tfcall_opt.lowering.stablehlo.formulas import Axis, Dim, as_atom, substituted
from tfcall_opt.lowering.stablehlo.operators import Callee, Hlo, are_fixed, lower, tensor_of
from tfcall_opt.lowering.stablehlo.rules.bodies import Body, blocks_of, copied, needing, within
from tfcall_opt.lowering.stablehlo.rules.lists import LIST_MAKERS
from tfcall_opt.rewrite.expressions import need

CALLS = "func.call PartitionedCall StatefulPartitionedCall LegacyCall"


def _converted(hlo: Hlo, source: Block, operands: Sequence[Value]) -> Callee:
    """Refinement gives a function one set of sizes, so each call with open ones has a copy to itself."""
    assert source.region is not None
    types = tuple([tensor_of(*hlo.form(x)) for x in operands])
    callees, key = hlo.settings.callees, (source.region, types)
    if key in callees:
        return need(callees[key], "")
    function = hlo.build.function(_name(source), *types)
    block = need(function.block, "")
    function.returns(*copied(source, function.arguments, block, block.terminator))
    callee = hlo.settings.convert_function(need(block.terminator.parent, ""), within(hlo, source))
    if callee is None or are_fixed(*callee.arguments):
        callees[key] = callee
    return need(callee, "")


def _name(source: Block) -> str:
    return symbol_name(need(source.terminator.parent, "")) or ""


@lower(CALLS)
def call(hlo: Hlo, *_: Value) -> list[Value]:
    operands = passed_values(hlo.source)
    [source] = blocks_of(hlo)
    callee = _converted(hlo, source, operands)
    sizes = {
        as_atom(dim): size
        for dims, x in zip(callee.arguments, operands, strict=True)
        for dim, size in zip(dims, hlo.shape(x), strict=True)
    }

    def outer(axis: Axis) -> Dim:
        return sizes[axis]

    types = callee.function.body.terminator.operand_types
    results = hlo.build.op("func.call", *operands, types=types, callee=reference_to(callee.function))
    hlo.settings.calls[need(hlo.source.prev, "")] = _name(source)
    for result, dims in zip(results, callee.results, strict=True):
        hlo.measures.note_shape(result, [substituted(dim, outer) for dim in dims])
    return results


@lower(CALLS)
def inlined(hlo: Hlo, *_: Value) -> list[Value]:
    """For one that takes sizes or lists, which only its caller knows."""
    [source] = blocks_of(hlo)
    body = Body(hlo.region(), source, passed_values(hlo.source))
    given, block = [*body.given], need(body.region.build.block, "")
    if any(op.name not in LIST_MAKERS for op, _ in body.leftovers):
        raise needing(body.leftovers, "")
    body.end.erase()
    need(hlo.build.block, "").splice(block, hlo.source)
    return given
