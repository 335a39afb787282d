"""What clients see of a converted module: the names of its functions, and of their arguments and results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES, INDEX_PATH
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE, fed_arguments, keys_of
from tfcall_opt.dialects.upstream.func.editing import private_copy
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes, signature_attributes
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import PRIVATE, symbol_name, symbol_users
from tfcall_opt.ir.types import FunctionType, element_of
from tfcall_opt.lowering.stablehlo.operators import complaint_about
from tfcall_opt.lowering.stablehlo.rules.quantized import retyped, stored_type
from tfcall_opt.pipeline.findings import CarriedVariable
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols

# On the input that stands for a variable: what that holds when the model is loaded.
FIRST_VALUE = "tfcall.first_value"


def _ends(function: Operation) -> list[tuple[str, str, Value]]:
    keys = keys_of(function)
    sides = (
        ("input", keys.inputs, fed_arguments(function)),
        ("output", keys.outputs, function.body.terminator.operands),
    )
    return [(role, name, x) for role, names, values in sides for name, x in zip(names, values, strict=True)]


def check_ranks(function: Operation) -> None:
    for role, name, x in _ends(function):
        if role == "input" and x.type.shape is None:
            message = f"StableHLO needs the rank of the input '{name}'; give it with the option input-shapes"
            raise OptError(message, function.location)


def check_types(function: Operation) -> None:
    for role, name, x in _ends(function):
        if complaint := complaint_about(x.type):
            raise OptError(f"{role} '{name}' cannot be converted: {complaint}", function.location)


def store_quantized_ends(function: Operation) -> None:
    """Clients give and get TensorFlow's quantized integers as plain ones."""
    body, end = function.body, function.body.terminator
    for argument in body.arguments:
        if stored := stored_type(argument.type):
            uses, quantized, argument.type = [*argument.uses], element_of(argument.type), stored
            shown = retyped(Builder(body, body.first, function.location), argument, quantized)
            for user, index in uses:
                user.set_operand(index, shown)
    for index, value in enumerate(end.operands):
        if stored := stored_type(value.type):
            end.set_operand(index, retyped(Builder.before(end), value, stored.element))


def restate_results(function: Operation) -> None:
    function.set(
        "function_type", FunctionType(function.body.argument_types, function.body.terminator.operand_types)
    )


def publish(
    module: Operation,
    signatures: Mapping[str, Operation],
    carried: Sequence[CarriedVariable],
    context: Context,
    *,
    keeps_rest: bool,
) -> None:
    """A function for each signature. Unless it `keeps_rest`, only those and their callees are left."""
    table, functions = context.symbols.table(module), dict[str, Operation]()
    for key, function in signatures.items():
        firsts = {each.input: each.first for each in carried if each.signature == key and each.first}
        is_taken = function in functions.values()
        functions[key] = private_copy(function, table) if is_taken else function
        if not is_taken:
            _name_ends(function, firsts, keeps_rest)
    for key, function in functions.items():
        function.attrs = function.attrs.without("sym_visibility")
        if keeps_rest and EXPORTED_NAMES in signatures[key].attrs:
            function.set(EXPORTED_NAMES, ArrayAttr((StringAttr(key),)))
    if not keeps_rest:
        module.attrs = NO_ATTRIBUTES
        for op in module.body:
            if not op.info.is_function:
                op.discard()
            elif op not in functions.values():
                op.set("sym_visibility", PRIVATE)
    context.forget_analyses()
    erase_dead_symbols(module, context.symbols)
    default = DEFAULT_SIGNATURE if len(functions) > 1 else next(iter(functions))
    _rename(module, {function: "main" if key == default else key for key, function in functions.items()})


def restore_names(module: Operation, calls: Mapping[Operation, str], context: Context) -> None:
    """The first converted copy of a function takes the name of its original, if that is gone."""
    symbols, firsts = context.symbols, dict[str, Operation]()
    for call, name in calls.items():
        if call.block and name not in symbols.table(module).symbols and (callee := symbols.callee(call)):
            firsts.setdefault(name, callee)
    _rename(module, {callee: name for name, callee in firsts.items()})


def _name_ends(function: Operation, firsts: Mapping[str, Attribute | None], keeps_rest: bool) -> None:
    keys, body = keys_of(function), function.body
    names = dict(zip(fed_arguments(function), keys.inputs, strict=True))

    def named(attrs: DictAttr, name: str, first: Attribute | None = None) -> DictAttr:
        stated = {INDEX_PATH: ArrayAttr((StringAttr(name),)), **({FIRST_VALUE: first} if first else {})}
        return attrs.updated(stated) if keeps_rest else DictAttr.of(stated)

    inputs = [
        named(attrs, names[x], firsts.get(names[x])) if x in names else attrs
        for x, attrs in zip(body.arguments, argument_attributes(function), strict=True)
        if x in names or keeps_rest
    ]
    outputs = [*map(named, result_attributes(function), keys.outputs)]
    if not keeps_rest:
        body.remove_arguments([x.index for x in body.arguments if x not in names])
        function.attrs = DictAttr.of({"sym_name": StringAttr(symbol_name(function) or "")})
    signature = FunctionType(body.argument_types, body.terminator.operand_types)
    function.attrs = function.attrs.updated(signature_attributes(signature, inputs, outputs))


def _rename(module: Operation, wanted: Mapping[Operation, str]) -> None:
    """Earlier functions get the names that they want, and any other symbol makes way."""
    symbols = [*wanted, *[op for op in module.body if op not in wanted and symbol_name(op) is not None]]
    taken: set[str] = set()
    olds = {symbol_name(op) for op in symbols}
    renamed: dict[str, str] = {}
    for op in symbols:
        old = symbol_name(op) or ""
        name = stem = wanted.get(op, old)
        while name in taken or (name != stem and name in olds):
            name += "_"
        taken.add(renamed.setdefault(old, name))
        op.set("sym_name", StringAttr(name))
    for user in symbol_users(module):
        changed = [
            symbol for symbol in user.attrs.symbols if renamed.get(symbol.name, symbol.name) != symbol.name
        ]
        for symbol in changed:
            user.attrs = user.attrs.with_symbol(symbol, SymbolRefAttr(renamed[symbol.name]))
