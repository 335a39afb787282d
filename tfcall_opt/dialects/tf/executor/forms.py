"""The custom syntax of tf_executor."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.dialects.tf.executor.islands import body_around
from tfcall_opt.dialects.tf.executor.joining import BareNodes, add_island
from tfcall_opt.dialects.tf.executor.ops import (
    CONTROL,
    FETCH,
    TOKEN,
    YIELD,
    data_operands,
    tf_executor,
    wrapped_op,
)
from tfcall_opt.ir.attributes import FALSE, TRUE, IntegerAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import quote
from tfcall_opt.ir.types import I1, I32, I64, TensorType, Type
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Operands,
    Optional,
    Piece,
    ShortTypes,
    TypeOf,
    end_with,
    first_result_type,
)
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer

_PREDICATE, _INDEX = TensorType((), I1), TensorType((), I32)
_PARALLEL_ITERATIONS = 10
_MAX_OUTPUTS = 1 << 20
_WRAPS = "tf_executor.island wraps "
# Inside a function of the outermost module.
_FUNCTION_DEPTH = 2


class _GraphBody(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        is_function_body = parser.default_dialect == "func" and parser.region_depth == _FUNCTION_DEPTH
        bare = BareNodes(parser) if parser.may_lift and is_function_body else None
        if bare:
            parser.lines.wrappers[_WRAPS] = bare.add
        try:
            state.regions.append(parser.region(state.info))
        finally:
            if bare:
                parser.lines.wrappers[_WRAPS] = add_island
        fetch = end_with(state.regions[0], FETCH, state)
        state.result_types += [value.type for value in data_operands(fetch)]
        if bare and bare.controls:
            bare.settle(state.regions[0])

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" ")
        printer.region(op.regions[0])


class _Island(Piece):
    """An island of one op prints as `wraps` when it, its op and its yield share one location."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.at("("):
            state.operands = parser.bracketed("(", parser.operand)
            state.operand_types = [CONTROL] * len(state.operands)
        if parser.accept("wraps"):
            parser.lines.wrappers.setdefault(_WRAPS, add_island)
            op = parser.wrapped_operation()
            state.location = op.location  # type: ignore[assignment]
            state.regions = [body_around(op)]
            end = state.regions[0].blocks[0].terminator
        else:
            state.regions = [parser.region(state.info)]
            end = end_with(state.regions[0], YIELD, state)
        state.result_types = [*[value.type for value in end.operands], CONTROL]
        if parser.at("{"):
            _ATTRIBUTES.parse(parser, state)

    def print(self, printer: Printer, op: Operation) -> None:
        if op.operands:
            printer.write(f"({printer.values(op.operands)})")
        only, end = wrapped_op(op), op.body.terminator
        is_plain = not op.attrs.entries and not end.attrs.entries
        if only and is_plain and op.location.same_as(only.location) and op.location.same_as(end.location):
            printer.write(" wraps ")
            outer = printer.names.enter(op.regions[0]) if only.regions else None
            printer.generic(only)
            if outer:
                printer.names.leave(outer)
        else:
            printer.write(" ")
            printer.region(op.regions[0])
            _ATTRIBUTES.print(printer, op)


def _node_types(
    data: Callable[[Type], Sequence[Type]],
    results: Callable[[Type], Sequence[Type]],
    or_signature: bool = False,
) -> ShortTypes:
    """One type that gives a node's data operands and results. Its other operands are control edges."""

    def expand(types: Sequence[Type], count: int) -> tuple[Sequence[Type], Sequence[Type]]:
        return [*data(types[0]), *[CONTROL] * (count - len(data(types[0])))], results(types[0])

    return ShortTypes(
        lambda op: first_result_type(op) if op.results else [op.operands[1].type],
        expand,
        or_signature=or_signature,
    )


class _NodeSignature(Piece):
    """A short type or a signature. A signature may leave out the control edges."""

    def __init__(
        self, data: Callable[[Type], Sequence[Type]], results: Callable[[Type], Sequence[Type]]
    ) -> None:
        self.types = _node_types(data, results, or_signature=True)

    def parse(self, parser: Parser, state: OpState) -> None:
        self.types.parse(parser, state)
        state.operand_types += [CONTROL] * (len(state.operands) - len(state.operand_types))

    def print(self, printer: Printer, op: Operation) -> None:
        self.types.print(printer, op)


class _SwitchN(Piece):
    """TensorFlow prints only the outputs' type, so the operands are read with the types that they have."""

    attributes = ("num_outs",)

    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands = parser.operands()
        parser.expect("of")
        count = parser.integer()
        if not 0 < count <= _MAX_OUTPUTS:
            raise state.error(f"needs between 1 and {_MAX_OUTPUTS} outputs")
        controls = parser.bracketed("(", parser.operand) if parser.at("(") else []
        parser.expect(":")
        data = parser.type()
        state.attrs["num_outs"] = IntegerAttr(count)
        state.operands += controls
        state.operand_types = parser.values.own_types(
            state.operands, [data, _INDEX, *[CONTROL] * len(controls)]
        )
        state.result_types = [*[data] * count, CONTROL]

    def print(self, printer: Printer, op: Operation) -> None:
        controls = f" ({printer.values(op.operands[2:])})" if op.operands[2:] else ""
        count = len(op.results) - 1
        printer.write(
            f" {printer.values(op.operands[:2])} of {count}{controls} : {printer.types(op.results[:1])}"
        )

    def fits(self, op: Operation) -> bool:
        return len({*op.result_types[:-1]}) == 1


class _Frame(Attr):
    def __init__(self) -> None:
        super().__init__("frame_name")
        self.attributes = ("frame_name", "parallel_iterations", "is_constant")

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attrs["frame_name"] = StringAttr(parser.string())
        iterations = (
            parser.integer() if parser.accept_keyword("parallel_iterations") else _PARALLEL_ITERATIONS
        )
        state.attrs["parallel_iterations"] = IntegerAttr(I64.wrap(iterations))
        state.attrs["is_constant"] = TRUE if parser.accept_keyword("constant") else FALSE

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + quote(op.attr("frame_name", StringAttr).value))
        iterations = op.get("parallel_iterations", IntegerAttr)
        if iterations and iterations.value != _PARALLEL_ITERATIONS:
            printer.write(f" parallel_iterations {iterations.value}")
        if op.attrs.get("is_constant") is TRUE:
            printer.write(" constant ")


class _SinkOperands(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands = parser.bracketed("[", parser.operand) + parser.operands()

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(f"[{printer.values(op.operands[:1])}] {printer.values(op.operands[1:])}")


class _Triggers(Piece):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.operands = parser.operands()
        state.operand_types, state.result_types = [CONTROL] * len(state.operands), [CONTROL]

    def print(self, printer: Printer, op: Operation) -> None:
        printer.write(" " + printer.values(op.operands))


class _MergeSignature(_NodeSignature):
    def print(self, printer: Printer, op: Operation) -> None:
        """The short form leaves out the type of the index, which nothing misses if it is unused."""
        if not op.results[1].uses and [value.type for value in data_operands(op)] == [op.result.type] * 2:
            printer.write(" " + printer.types(op.results[:1]))
        else:
            super().print(printer, op)


_ATTRIBUTES = AttrDict()
_FORWARDED = _NodeSignature(lambda data: [data], lambda data: [data, CONTROL])
_SWITCHED = _NodeSignature(lambda data: [data, _PREDICATE], lambda data: [data, data, CONTROL])
_MERGED = _MergeSignature(lambda data: [data, data], lambda data: [data, _INDEX, CONTROL])

tf_executor.form("graph", _GraphBody(), AttrDict())
tf_executor.form("island", _Island())
tf_executor.form("fetch yield", Optional(Operands(), ":", TypeOf()), AttrDict())
tf_executor.form("Switch", Operands(), ":", _SWITCHED, AttrDict())
tf_executor.form("_SwitchN", _SwitchN(), AttrDict())
tf_executor.form("Merge", Operands(), ":", _MERGED, AttrDict())
tf_executor.form("Enter", Operands(), "frame", _Frame(), ":", _FORWARDED, AttrDict())
tf_executor.form("LoopCond", Operands(), ":", _FORWARDED, AttrDict())
tf_executor.form(
    "Exit", Operands(), ":", _node_types(lambda data: [data], lambda data: [data, CONTROL]), AttrDict()
)
tf_executor.form(
    "NextIteration.Source", ":", _node_types(lambda _: [], lambda data: [data, TOKEN, CONTROL]), AttrDict()
)
tf_executor.form(
    "NextIteration.Sink",
    _SinkOperands(),
    ":",
    _node_types(lambda data: [TOKEN, data], lambda _: []),
    AttrDict(),
)
tf_executor.form("ControlTrigger", _Triggers(), AttrDict())
