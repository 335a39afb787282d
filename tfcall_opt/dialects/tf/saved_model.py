"""The tf_saved_model dialect: what a SavedModel exports, and what its arguments are bound to."""

from __future__ import annotations

from tfcall_opt.analysis.verify import ATTRIBUTE_VERIFIER
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes
from tfcall_opt.ir.attributes import ArrayAttr, IntegerAttr, StringAttr, type_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables, function_type, symbol_name, symbol_users, visibility
from tfcall_opt.ir.types import I64, TensorType, Type, shapes_compatible
from tfcall_opt.ir.verbatim import is_kept_as_text

tf_saved_model = KnownDialect("tf_saved_model")
GLOBAL_TENSOR, ASSET, SESSION_INITIALIZER = map(
    tf_saved_model.op, ("global_tensor", "asset", "session_initializer")
)
_PREFIX = "tf_saved_model."
BOUND_INPUT, INDEX_PATH = _PREFIX + "bound_input", _PREFIX + "index_path"
EXPORTED_NAMES, SEMANTICS = _PREFIX + "exported_names", _PREFIX + "semantics"
INITIALIZER_TYPE, _UNDER_CONSTRUCTION = _PREFIX + "initializer_type", _PREFIX + "under_construction"


def exported_names(op: Operation) -> list[str]:
    return [name.value for name in op.get(EXPORTED_NAMES, ArrayAttr) or () if isinstance(name, StringAttr)]


@tf_saved_model.verifies("global_tensor")
def _value_fits_type(op: Operation, symbols: SymbolTables) -> None:
    type, value = op.attr("type", Type), op.attrs.get("value")
    if not isinstance(type, TensorType) or (type.size is None and "is_mutable" not in op.attrs):
        raise op.error("needs a tensor type, with a static shape unless it is mutable")
    if value is not None and not shapes_compatible((type_of(value) or type).shape, type.shape):
        raise op.error(f"has a value that does not fit {type}")


@tf_saved_model.verifies("session_initializer")
def _initializers_are_exported(op: Operation, symbols: SymbolTables) -> None:
    for reference in op.attr("initializers", ArrayAttr):
        function = symbols.resolve(op, reference) if isinstance(reference, SymbolRefAttr) else None
        if function is not None and is_kept_as_text(function):
            continue
        if function is None or not function.info.is_function:
            raise op.error(f"names {reference}, which is not a function")
        if function_type(function).results:
            raise op.error(f"needs {reference} to return nothing")
        if len(exported_names(function)) != 1:
            raise op.error(f"needs {reference} to be exported under exactly one name")


def _verify_attributes(op: Operation, symbols: SymbolTables) -> None:
    if op.info.is_function:
        _check_signature(op, symbols)
    for name, value in op.attrs.entries:
        if name == EXPORTED_NAMES:
            _check_export(op, value)
        elif name == SEMANTICS:
            _check_module(op, symbols)
        elif name == INITIALIZER_TYPE:
            if not op.info.is_function or value not in (StringAttr("init_op"), StringAttr("restore_op")):
                raise op.error(f"""can only have '{name}' as a function, and as "init_op" or "restore_op\"""")
        elif name.startswith(_PREFIX) and name != _UNDER_CONSTRUCTION:
            raise op.error(f"has unknown attribute '{name}'")


def _check_signature(function: Operation, symbols: SymbolTables) -> None:
    inputs = function_type(function).inputs
    for index, attrs in enumerate([*argument_attributes(function), *result_attributes(function)]):
        for name, value in attrs.entries:
            if name == BOUND_INPUT and index < len(inputs):
                _check_binding(function, value, inputs[index], symbols)
            elif name == INDEX_PATH:
                if not isinstance(value, ArrayAttr) or not all(map(_is_path_step, value)):
                    raise function.error(f"needs '{name}' to be an array of strings and i64 integers")
            elif name.startswith(_PREFIX):
                raise function.error(f"has unknown attribute '{name}' in its signature")


def _is_path_step(step: Attribute) -> bool:
    return isinstance(step, StringAttr) or (isinstance(step, IntegerAttr) and step.type is I64)


def _check_binding(function: Operation, reference: Attribute, type: Type, symbols: SymbolTables) -> None:
    bound = symbols.resolve(function, reference) if isinstance(reference, SymbolRefAttr) else None
    if bound is None:
        raise function.error(f"needs '{BOUND_INPUT}' to be a defined symbol, not {reference}")
    if bound.info in (GLOBAL_TENSOR, ASSET):
        element = (
            TfType("resource", (bound.attr("type", Type),))
            if bound.info is GLOBAL_TENSOR
            else TfType("string")
        )
        if type is not TensorType((), element):
            raise function.error(
                f"binds {reference} to an argument of type {type}, not {TensorType((), element)}"
            )


def _check_export(op: Operation, names: Attribute) -> None:
    if not op.info.is_function and op.info is not GLOBAL_TENSOR:
        raise op.error("cannot be exported: only a function or a global tensor can")
    if not isinstance(names, ArrayAttr) or len(names) != len(exported_names(op)):
        raise op.error(f"needs '{EXPORTED_NAMES}' to be an array of strings")
    if op.parent is None or SEMANTICS not in op.parent.attrs:
        raise op.error(f"is exported, so its module needs '{SEMANTICS}'")
    if not op.info.is_function:
        return
    bound: set[Attribute] = set()
    for attrs in argument_attributes(op):
        if (reference := attrs.get(BOUND_INPUT)) is not None:
            if reference in bound and _UNDER_CONSTRUCTION not in op.parent.attrs:
                raise op.error(f"binds {reference} twice")
            bound.add(reference)
        elif INDEX_PATH in attrs and bound:
            raise op.error(f"needs its '{INDEX_PATH}' arguments before its '{BOUND_INPUT}' arguments")
        elif INDEX_PATH not in attrs and "tf.resource_name" not in attrs:
            raise op.error(f"needs '{INDEX_PATH}', '{BOUND_INPUT}' or 'tf.resource_name' on each argument")
        elif INDEX_PATH not in attrs and _UNDER_CONSTRUCTION not in op.parent.attrs:
            raise op.error(f"may have 'tf.resource_name' only in a module with '{_UNDER_CONSTRUCTION}'")
    if not all(INDEX_PATH in attrs for attrs in result_attributes(op)):
        raise op.error(f"needs '{INDEX_PATH}' on each result")


def _check_module(module: Operation, symbols: SymbolTables) -> None:
    if not module.info.is_symbol_table:
        raise module.error(f"cannot have '{SEMANTICS}', which is for a module")
    taken: set[str] = set()
    for op in module.body:
        for name in exported_names(op):
            if name in taken:
                raise op.error(f'is exported as "{name}", which is taken')
            taken.add(name)
        if op.info.is_function:
            _check_visibility(op, _UNDER_CONSTRUCTION in module.attrs)
    initializers = [op for op in module.body if op.info is SESSION_INITIALIZER]
    if len(initializers) > 1:
        raise initializers[1].error("may occur only once in a module")
    kinds = set()
    for reference in initializers[0].attrs.symbols if initializers else ():
        function = symbols.resolve(initializers[0], reference)
        if function and (kind := function.attrs.get(INITIALIZER_TYPE)):
            if kind in kinds:
                raise function.error(f"is a second initializer of type {kind}")
            kinds.add(kind)
    for user in symbol_users(module):
        for reference in (
            user.attrs.symbols if user.info is not SESSION_INITIALIZER and not is_kept_as_text(user) else ()
        ):
            function = symbols.resolve(user, reference)
            if function and function.info.is_function and exported_names(function):
                raise OptError(f"{reference} is exported, so nothing in the module may use it", user.location)


def _check_visibility(function: Operation, is_under_construction: bool) -> None:
    name, is_public = symbol_name(function), visibility(function) == "public"
    if exported_names(function):
        if not is_public:
            raise function.error(f"@{name} is exported, so it must be public")
    elif is_public and not is_under_construction:
        raise function.error(f"@{name} is not exported, so it must be private")
    elif any(key in attrs for attrs in argument_attributes(function) for key in (BOUND_INPUT, INDEX_PATH)):
        raise function.error(
            f"@{name} is not exported, so its arguments cannot have tf_saved_model attributes"
        )


tf_saved_model.provide(ATTRIBUTE_VERIFIER, _verify_attributes)
