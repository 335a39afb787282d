from __future__ import annotations

from collections import Counter
from typing import Any

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects.tf.control_flow import REGION_FORMS
from tfcall_opt.dialects.tf.ops import LOCAL_CALLS, hand_over_uses
from tfcall_opt.dialects.tf.types import ShapeAttr, TfType
from tfcall_opt.dialects.upstream.func.ops import (
    FUNC,
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.location_attributes import name_in
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.symbols import SymbolTable, function_type, has_body, reference_to, symbol_users
from tfcall_opt.ir.types import TensorType
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.own_patterns import apply_patterns

_SHARDING = "mhlo.sharding"
_HOST_COMPUTE = "tf._XlaHostComputeMlir"
_KEY_SUFFIXES = {"tf.XlaSendToHost": "_dtoh_0", "tf.XlaRecvFromHost": "_htod_0"}
_COMMUNICATION = ("tf.XlaHostCompute", *_KEY_SUFFIXES)
# The ops through which TensorFlow's XLA bridge can pass a token.
_CARRY_TOKENS = {*REGION_FORMS, *[call.name for call in LOCAL_CALLS], "tf.XlaCallModule"}
_PROGRAM_KEY = TensorType((3,), TfType("string"))


class PrepareTpuComputationForTfExport(Pass):
    """Spell a TPU computation's sharding and its talk with the host as a TensorFlow graph does.

    An argument's `mhlo.sharding` becomes a tf.XlaSharding. tf._XlaHostComputeMlir becomes tf.XlaHostCompute,
    and the function in its `host_mlir_module` is added for shape inference. The keys of tf.XlaSendToHost and
    tf.XlaRecvFromHost get their suffixes. These ops, and the calls and region ops that reach them, are named
    and chained in order by `_xla_token_input_nodes`. It is an error if another kind of op reaches them.
    """

    works_on = (_SHARDING, _HOST_COMPUTE, *_COMMUNICATION)

    def run(self, module: Operation) -> None:
        for function in module.find(FUNC.name):
            _shard_arguments(function)
        for op in reversed(module.find(_HOST_COMPUTE)):
            if op.attribute("manual_sharding"):
                self.context.warn(f"'{op.name}' stays, since manual_sharding cannot be exported", op.location)
            else:
                _to_host_compute(op, self.context)
        apply_patterns(module, {}, self.context)
        for op in module.find(*_KEY_SUFFIXES):
            op.set("key", op.attribute("key") + _KEY_SUFFIXES[op.name])
        _chain_tokens(self._token_holders(module))

    def _token_holders(self, module: Operation) -> list[Operation]:
        """The ops that talk with the host, and then those that reach them."""
        users = users_by_symbol(module, self.context.symbols)
        holders = module.find(*_COMMUNICATION)
        seen = set(holders)
        for holder in holders:
            parent = holder.parent
            assert parent is not None
            for op in users.get(parent, ()) if parent.info.is_function else [parent]:
                if op.name not in _CARRY_TOKENS and op.name not in _COMMUNICATION:
                    raise op.error("does not support subcomputations with tf/xla communication ops")
                if op not in seen:
                    seen.add(op)
                    holders.append(op)
        return holders


def _shard_arguments(function: Operation) -> None:
    attrs = [*argument_attributes(function)]
    first = function.body.first if has_body(function) else None
    for index, sharding in enumerate([stated.get(_SHARDING) for stated in attrs]):
        if not isinstance(sharding, StringAttr):
            continue
        attrs[index] = attrs[index].without(_SHARDING)
        if sharding.value and first is not None:
            argument = function.body.arguments[index]
            build, uses = Builder.before(first).at(function.location), [*argument.uses]
            marks: dict[str, Any] = {"sharding": sharding, "_XlaSharding": sharding}
            [sharded] = build.op("tf.XlaSharding", argument, types=[argument.type], **marks)
            for user, position in uses:
                user.set_operand(position, sharded)
    signature = signature_attributes(function_type(function), attrs, result_attributes(function))
    function.attrs = function.attrs.without("arg_attrs").updated(signature)


def _to_host_compute(op: Operation, context: Context) -> None:
    attrs: dict[str, Any] = {
        "ancestors": [],
        "cost_estimate_ns": 1_000_000,
        "key": "",
        "recv_key": op.attribute("recv_key"),
        "send_key": op.attribute("send_key"),
        "shapes": [ShapeAttr(type.shape) for type in op.result_types],
        "tpu_core": 0,
    }
    if op.attribute("host_mlir_module"):
        function, table = _host_function(op, context), context.symbols.around(op)
        assert table is not None
        holder = next(outer for outer in (op, *op.ancestors()) if outer.parent is table.owner)
        table.insert(function, holder.next)
        _connect_to_device(function, op)
        attrs["shape_inference_graph"] = reference_to(function)
    op.replace_with(Builder.before(op).op("tf.XlaHostCompute", *op.operands, types=op.result_types, **attrs))


def _host_function(op: Operation, context: Context) -> Operation:
    try:
        module = parse_file(Source(op.attribute("host_mlir_module"), "host_mlir_module"), context)
        verify(module, context)
    except OptError as error:
        raise op.error(f"cannot read its 'host_mlir_module': {error.diagnostic.message}") from None
    function = SymbolTable(module).symbols.get("host_func")
    if function is None or not has_body(function) or len(function.regions[0].blocks) != 1:
        raise op.error("needs a function @host_func of one block in its 'host_mlir_module'")
    if len(function.body.arguments) != len(op.operands) or symbol_users(function):
        raise op.error("needs its @host_func to take one argument for each operand, and to call nothing")
    function.detach()
    return function


def _connect_to_device(function: Operation, op: Operation) -> None:
    """The host receives its arguments, and sends its results."""
    body = function.body
    first = body.first or body.terminator
    start, end = Builder(body, first, function.location), Builder.before(body.terminator)
    device: dict[str, Any] = {"device_ordinal": 0, "device_type": "TPU"}
    [program] = start.op("tf._XlaCompileMlirPlaceholderProgramKey", types=[_PROGRAM_KEY])
    received = start.op(
        "tf._XlaRecvAtHost", program, types=op.operand_types, key=op.attribute("send_key"), **device
    )
    for argument, value in zip(body.arguments, received, strict=True):
        hand_over_uses(argument, value, first)
    sent = [*body.terminator.operands, program]
    end.at(function.location).op(
        "tf._XlaSendFromHost", *sent, types=(), key=op.attribute("recv_key"), **device
    )


def _chain_tokens(holders: list[Operation]) -> None:
    """Each op waits for the token of the one before it in its region. Callers are named first."""
    wanted = set(holders)
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    for region in dict.fromkeys(
        [op.block.region for op in reversed(holders) if op.block and op.block.region]
    ):
        token = "_xla_token_arg_node"
        for op in [op for block in region.blocks for op in block if op in wanted]:
            name = stem = name_in(op.location.resolve()) or op.name
            while name in taken:
                repeats[stem] += 1
                name = f"{stem}{repeats[stem]}"
            taken.add(name)
            op.set("_xla_token_input_nodes", [token])
            op.set("_xla_original_oc_node_name", name)
            token = name
