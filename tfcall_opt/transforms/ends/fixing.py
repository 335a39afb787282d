"""`--set-input`: making an input a constant."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import BRANCHES
from tfcall_opt.dialects.tf.ops import build_constant, hand_over_uses
from tfcall_opt.dialects.tf.signatures import signatures_of, unknown_name
from tfcall_opt.dialects.tf.types import plain_element
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import BlockArgument, Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.ir.spelling import from_bytes
from tfcall_opt.ir.types import TensorType
from tfcall_opt.transforms.ends.editing import ends_named, ends_of, set_ends
from tfcall_opt.transforms.ends.names import Names
from tfcall_opt.transforms.ends.values import array_for
from tfcall_opt.transforms.flattening import flatten
from tfcall_opt.transforms.simplify.simplifier import resolve_constants


def fix_inputs(module: Operation, context: Context, values: Sequence[tuple[str, object]]) -> None:
    """In every signature that has the input. If the model has branches, those that this decides go."""
    for name, count in Counter([name.removesuffix(":0") for name, _ in values]).items():
        if count > 1:
            raise OptError(f"--set-input gives '{name}' two values", module.location)
    for name, value in values:
        signatures = [Names(function, context) for function in dict.fromkeys(signatures_of(module).values())]
        if not [names for names in signatures if _fix(names, name, value)]:
            known = [end.key for names in signatures for end in names.inputs]
            known += [row[0] for names in signatures for row in names.listed() if "Placeholder" in row[1]]
            raise OptError(unknown_name("--set-input", name, known, "input"), module.location)
    if module.find(*BRANCHES, "tf_executor.Switch", "tf_executor._SwitchN"):
        flatten(module, context)
        size = None
        while size != (size := len(module.walk())):
            resolve_constants(module, context)
            flatten(module, context)


def _fix(names: Names, name: str, given: object) -> bool:
    function, ends = names.function, ends_named(name, names.inputs)
    if ends and ends[0].whole:
        raise OptError(f"--set-input cannot set the sparse or composite '{ends[0].whole}'", function.location)
    # A placeholder with a default is an op, unless a signature names it.
    values = [end.value for end in ends] or [s.value for s in names.spots(name) if _is_placeholder(s.value)]
    for value in values:
        _replace(value, name, given, function)
    if ends:
        inputs, outputs = ends_of(function)
        set_ends(function, [end for end in inputs if end.value not in values], outputs)
    return bool(values)


def _is_placeholder(value: Value) -> bool:
    return value.op is not None and any(op.name.startswith("tf.Placeholder") for op in value.op.walk())


def _replace(value: Value, name: str, given: object, function: Operation) -> None:
    location = value.location if isinstance(value, BlockArgument) else (value.op or function).location
    try:
        array = array_for(given, value.type)
    except ValueError as error:
        raise OptError(f"the input '{name}' {error}", location) from None
    type = TensorType(array.shape, plain_element(value.type))
    constant = (
        DenseStringsAttr.of(type, [*map(from_bytes, array.flat)])
        if array.dtype == object
        else DenseAttr.from_array(array, type.element)
    )
    holder = (
        next((op for op in value.op.ancestors() if op.info.is_function), function) if value.op else function
    )
    first = holder.body.ops()[0]
    hand_over_uses(value, build_constant(Builder.before(first).at(location), constant, type), first)
