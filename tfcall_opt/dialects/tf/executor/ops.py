"""The tf_executor dialect's ops and types, for the other modules here to build on."""

from __future__ import annotations

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import DialectType, Type
from tfcall_opt.syntax.attribute_parser import TYPE_PARSER, AttributeParser

tf_executor = KnownDialect(
    "tf_executor",
    on_demand={
        "guards": ["tf.executor.deadness"],
        "inlining": ["tf.executor.lifting"],
        "rewrites": ["tf.executor.patterns"],
        "syntax": ["tf.executor.forms"],
        "verifiers": ["tf.executor.verifiers"],
    },
)
GRAPH, ISLAND, FETCH, YIELD = map(tf_executor.op, ("graph", "island", "fetch", "yield"))
SOURCE, SINK = tf_executor.op("NextIteration.Source"), tf_executor.op("NextIteration.Sink")
CONTROL = DialectType("tf_executor", "control")
TOKEN = DialectType("tf_executor", "token")


def _parse_type(parser: AttributeParser) -> Type:
    return DialectType("tf_executor", parser.keyword("control", "token"))


tf_executor.provide(TYPE_PARSER, _parse_type)


def data_operands(op: Operation) -> list[Value]:
    return [operand for operand in op.operands if operand.type is not CONTROL]


def wrapped_op(island: Operation) -> Operation | None:
    """The island's only op, if the island yields exactly its results."""
    body = island.regions[0].blocks[0]
    only, end = body.first, body.last
    return only if only and end and only.next is end and only.results == end.operands else None


def graph_of_function(function: Operation) -> Operation | None:
    """The graph that is all of its body."""
    graph = function.body.first
    is_all = graph is not None and graph.info is GRAPH and graph.next is function.body.last
    return graph if is_all else None


def sole_sequence(graph: Operation) -> Operation | None:
    """The island of several ops that is all of a graph. Like plain ops, they all run if its function does."""
    island = graph.body.first
    if island is None or island.info is not ISLAND or island.next is not graph.body.last:
        return None
    return island if island.is_used() and len(island.body.ops()) > 2 else None
