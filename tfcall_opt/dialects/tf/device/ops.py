"""The tf_device dialect: launches, clusters and replication."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.upstream.func.ops import referenced_signature
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules, Reason
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import I32, TensorType, Type, shapes_compatible
from tfcall_opt.syntax.forms import (
    Attr,
    AttrDict,
    Operand,
    Operands,
    Optional,
    Piece,
    ResultTypes,
    Signature,
    TypeOf,
    end_with,
)
from tfcall_opt.syntax.parser import OpState, Parser
from tfcall_opt.syntax.printer import Printer
from tfcall_opt.syntax.scopes import ValueRef
from tfcall_opt.syntax.state import Argument

tf_device = KnownDialect("tf_device", on_demand={"rewrites": ["tf.device.patterns"]})
RETURN = tf_device.op("return")
_MAX_REPLICAS = 1 << 20


def replicated_operands(replicate: Operation) -> list[Sequence[Value]]:
    """For each block argument, the operand of each replica, or the one operand that all share."""
    replicas = replicate.attr("n", IntegerAttr).value
    count = replicate.attr("operandSegmentSizes", DenseArrayAttr).values[0] if replicate.operands else 0
    groups: list[Sequence[Value]] = [
        replicate.operands[at : at + replicas] for at in range(0, count, replicas)
    ]
    return groups + [[packed] for packed in replicate.operands[count:]]


class _Replicate(Piece):
    attributes = ("operandSegmentSizes",)

    def parse(self, parser: Parser, state: OpState) -> None:
        replicated: list[tuple[list[ValueRef], Argument]] = []
        packed: list[tuple[list[ValueRef], Argument]] = []
        for _ in parser.items("(", ")") if parser.at("(") else ():
            is_list = parser.at("[")
            operands = parser.bracketed("[", parser.operand) if is_list else [parser.operand()]
            parser.expect("as")
            (replicated if is_list else packed).append((operands, parser.argument()))
        AttrDict().parse(parser, state)
        replicas = state.attrs.get("n")
        if not isinstance(replicas, IntegerAttr) or not 2 <= replicas.value <= _MAX_REPLICAS:
            raise state.error(f"needs attribute 'n' to be between 2 and {_MAX_REPLICAS}")
        if any(len(operands) != replicas.value for operands, _ in replicated):
            raise state.error(f"needs {replicas.value} operands in each replicated input")
        for operands, (_, type, _) in replicated + packed:
            state.operands += operands
            state.operand_types += parser.values.own_types(operands, [type] * len(operands))
        state.attrs["operandSegmentSizes"] = DenseArrayAttr(
            I32, (len(replicated) * replicas.value, len(packed))
        )
        state.regions.append(parser.region(state.info, [argument for _, argument in replicated + packed]))
        for type in end_with(state.regions[0], RETURN, state).operand_types:
            state.result_types += [type] * replicas.value

    def print(self, printer: Printer, op: Operation) -> None:
        outer = printer.names.enter(op.regions[0])
        inputs = []
        for operands, argument in zip(replicated_operands(op), op.body.arguments, strict=True):
            names = printer.values(operands) if len(operands) == 1 else f"[{printer.values(operands)}]"
            inputs.append(f"{names} as {printer.values([argument])}: {printer.types([argument])}")
        if inputs:
            printer.write(f"({', '.join(inputs)})")
        AttrDict().print(printer, op)
        printer.write(" ")
        printer.blocks(op.regions[0])
        printer.names.leave(outer)

    def fits(self, op: Operation) -> bool:
        return all(value.type is declared for value, declared in _replicate_bindings(op) if value.op is op)


def _replicate_bindings(replicate: Operation) -> list[tuple[Value, Type]]:
    """Each operand and result, with the type that the body gives it."""
    replicas, returned = replicate.attr("n", IntegerAttr).value, replicate.body.terminator.operand_types
    groups = zip(replicated_operands(replicate), replicate.body.arguments, strict=True)
    bindings = [(operand, argument.type) for operands, argument in groups for operand in operands]
    return bindings + [(result, returned[result.index // replicas]) for result in replicate.results]


tf_device.form("return", AttrDict(), Optional(Operands(), ":", TypeOf()))
tf_device.form("replicate", _Replicate())
tf_device.form("send", Operand("value"), Attr("key"), Attr("dst_host"), AttrDict(), ":", TypeOf("value"))
tf_device.form("receive", Attr("key"), Attr("src_host"), AttrDict(), ":", ResultTypes())
tf_device.form(
    "remote_run", Attr("host"), Attr("callee"), Operands(brackets="()"), AttrDict(), ":", Signature()
)


@tf_device.verifies("launch", "cluster", "parallel_execute", "replicate")
def _regions_end_with_return(op: Operation, symbols: SymbolTables) -> None:
    for region in op.regions:
        end = region.blocks[0].terminator
        if end.info is not RETURN:
            raise (end if end.info.parents else op).error(
                f"is not valid: a region of {op.name} must end with tf_device.return"
            )


@tf_device.verifies("cluster_func")
def _callee_is_defined(op: Operation, symbols: SymbolTables) -> None:
    referenced_signature(op, op.attr("func", SymbolRefAttr), symbols)


@tf_device.verifies("parallel_execute")
def _results_are_those_of_all_regions(op: Operation, symbols: SymbolTables) -> None:
    if not op.regions:
        raise op.error("needs at least one region")
    returned = [type for region in op.regions for type in region.blocks[0].terminator.operand_types]
    if returned != list(op.result_types):
        raise op.error(f"has results {list(op.result_types)}, but its regions return {returned}")


@tf_device.verifies("replicate")
def _one_value_for_each_replica(op: Operation, symbols: SymbolTables) -> None:
    count = op.attr("n", IntegerAttr)
    replicas, sizes = count.value, op.get("operandSegmentSizes", DenseArrayAttr)
    if replicas < 2 or count.type is not I32:
        raise op.error("needs attribute 'n' to be an i32 of at least 2")
    for alias, devices in (op.get("devices", DictAttr) or DictAttr(())).entries:
        is_list = isinstance(devices, ArrayAttr) and all(isinstance(device, StringAttr) for device in devices)
        if not is_list or not isinstance(devices, ArrayAttr) or len(devices) != replicas:
            raise op.error(f"needs {replicas} device names for '{alias}'")
    if (sizes and sizes.values[0] % replicas) or len(replicated_operands(op)) != len(op.body.arguments):
        raise op.error(
            f"needs {replicas} operands for each replicated block argument, and one for each packed one"
        )
    if len(op.results) != replicas * len(op.body.terminator.operands):
        raise op.error(f"needs {replicas} results for each value that it returns")
    for value, declared in _replicate_bindings(op):
        type = value.type
        is_refinement = (
            isinstance(type, TensorType)
            and isinstance(declared, TensorType)
            and type.element is declared.element
            and shapes_compatible(type.shape, declared.shape)
        )
        if type is not declared and not is_refinement:
            raise op.error(f"binds a value of type {type} to one of type {declared}")


class _DeviceRules(InlineRules):
    def accepts_body(self, destination: Operation, body: Region) -> bool:
        return True

    def refuse_call(self, call: Operation, callee: Operation) -> Reason | None:
        if call.name == "tf_device.launch_func":
            return Reason("launch", "a launch is not a call until it is converted", call, flag="--flatten")
        return Reason("never-inlined", f"{call.name} runs its callee elsewhere", call)


tf_device.provide(INLINE_RULES, _DeviceRules())
