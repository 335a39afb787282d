"""The one place that builds islands, and the graphs around them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.dialects.tf.executor.ops import CONTROL, FETCH, GRAPH, ISLAND, YIELD, data_operands
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.ir.attributes import NO_ATTRIBUTES
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.types import Type


def island_of(
    body: Block, values: Sequence[Value], controls: Iterable[Value], location: Location
) -> Operation:
    """An island, in no graph yet, that waits for `controls`, runs the ops of `body` and yields `values`."""
    body.insert(Operation(YIELD, values, (), NO_ATTRIBUTES, location), None)
    types = [*[value.type for value in values], CONTROL]
    return Operation(ISLAND, controls, types, NO_ATTRIBUTES, location, (Region(body),))


def body_around(op: Operation) -> Region:
    """That of an island which wraps `op`."""
    body = Block()
    body.insert(op, None)
    body.insert(Operation(YIELD, op.results, (), NO_ATTRIBUTES, op.location), None)
    return Region(body)


def island_around(op: Operation, controls: Iterable[Value] = ()) -> Operation:
    """For an op whose results have no uses yet."""
    types = [*[result.type for result in op.results], CONTROL]
    return Operation(ISLAND, controls, types, NO_ATTRIBUTES, op.location, (body_around(op),))


def wrap_in_place(op: Operation, controls: Iterable[Value], before: Operation) -> Operation:
    """Move an op into an island of its own, which its users then take their values from."""
    uses = [[*result.uses] for result in op.results]
    island = island_around(op, controls).insert_before(before)
    for result, taken in zip(island.results, uses, strict=False):
        for user, index in reversed(taken):
            user.set_operand(index, result)
    return island


def identity_island(value: Value, type: Type, controls: Iterable[Value], location: Location) -> Operation:
    """In no graph yet."""
    identity = Builder(None, None, location).create(tf.op("Identity"), [value], [type])
    return island_around(identity, dict.fromkeys(controls))


def graph_of(nodes: Block, fetched: Iterable[Value], location: Location) -> Operation:
    """A graph, in no function yet. `fetched` are its results, and then control tokens."""
    fetch = nodes.append(Operation(FETCH, fetched, location=location))
    types = [value.type for value in data_operands(fetch)]
    return Operation(GRAPH, (), types, NO_ATTRIBUTES, location, (Region(nodes),))
