"""What a branch, loop or call runs, which operand is which argument, and how to add or drop one.

A body is a region: the op's own, or that of a function that it names. Bodies come in the op's order:
then and else, the branches of a Case, condition and body, or the one callee.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import TypeVar

from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.types import ShapeAttr
from tfcall_opt.dialects.upstream.func.ops import (
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, TRUE, ArrayAttr, DictAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.core import BlockArgument, Operation, Region, Value
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables, function_type, has_body
from tfcall_opt.ir.types import I32, FunctionType, Type, element_of

T = TypeVar("T")
New = TypeVar("New")

IFS = frozenset({"tf.If", "tf.StatelessIf", "tf.IfRegion"})
CASES = frozenset({"tf.Case", "tf.StatelessCase", "tf.CaseRegion"})
LOOPS = frozenset({"tf.While", "tf.StatelessWhile", "tf.WhileRegion"})
BRANCHES = IFS | CASES
CONTROL_FLOW = BRANCHES | LOOPS
REGION_FORMS = frozenset({"tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion"})
FUNCTIONAL_FORMS = CONTROL_FLOW - REGION_FORMS

_FUNCTION_ATTRIBUTES = {
    **dict.fromkeys(IFS - REGION_FORMS, ("then_branch", "else_branch")),
    **dict.fromkeys(CASES - REGION_FORMS, ("branches",)),
    **dict.fromkeys(LOOPS - REGION_FORMS, ("cond", "body")),
}
_DEFAULT_PARALLEL_ITERATIONS = IntegerAttr(10)
# What was said of a value, and is not true once it has another type.
_VALUE_HINTS = ("_output_shapes", "_handle_dtypes", "_handle_shapes", "_resource_arg_unique_id")
_ARGUMENT_HINTS = tuple([f"tf.{name}" for name in (*_VALUE_HINTS, "_composite_device")])
# These describe an op's operands or results by their position, and are only hints.
_OP_HINTS = (
    *_VALUE_HINTS,
    *("_composite_device", "_read_only_resource_inputs", "_num_original_outputs", "arg_attrs", "res_attrs"),
)


def function_attributes(op: Operation) -> Sequence[str]:
    """The attributes that name what a functional branch, loop or call runs. Empty for any other op."""
    callee = op.info.callee_attribute
    return (callee,) if callee else _FUNCTION_ATTRIBUTES.get(op.name, ())


def function_names(op: Operation) -> list[SymbolRefAttr]:
    """One for each body of a functional branch, loop or call. Empty if one is not named."""
    stated = [op.attrs.get(name) for name in function_attributes(op)]
    items = [item for each in stated for item in (each.items if isinstance(each, ArrayAttr) else (each,))]
    names = [item.symbols[0] for item in items if item is not None and item.symbols]
    return names if len(names) == len(items) else []


def functions_of(op: Operation, symbols: SymbolTables) -> list[Operation]:
    """The functions of `function_names`, which may be declarations. Empty if one is not found."""
    found = [symbols.resolve(op, name) for name in function_names(op)]
    functions = [function for function in found if function and function.info.is_function]
    return functions if len(functions) == len(found) else []


def bodies_of(op: Operation, symbols: SymbolTables) -> list[Region]:
    """What a branch, loop or call of either form runs. Empty if we cannot look inside all of it."""
    if op.name in REGION_FORMS:
        return [*op.regions]
    functions = functions_of(op, symbols)
    return [function.regions[0] for function in functions] if all(map(has_body, functions)) else []


def passed_indices(op: Operation) -> range:
    """The operands that are the arguments of each body, in order."""
    name, count = op.name, len(op.operands)
    if name in BRANCHES or name == "tf.RemoteCall":
        return range(1, count)  # after the selector, or the target
    return range(count - 1 if name == "tf.TPUPartitionedCall" else count)  # before the device's ordinal


def passed_values(op: Operation) -> list[Value]:
    indices = passed_indices(op)
    return op.operands[indices.start : indices.stop]


def giving_bodies(op: Operation, bodies: Sequence[T]) -> Sequence[T]:
    """Those whose results are the op's: all but a loop's condition."""
    return bodies[1:] if op.name in LOOPS else bodies


def exits_of(body: Region) -> list[Operation]:
    """The terminators that leave a body."""
    return [block.terminator for block in body.blocks if not block.successors]


def chosen_body(op: Operation, selector: int) -> int:
    """Which body a branch runs for a scalar selector. A Case takes its last for one that is out of range."""
    if op.name in IFS:
        return 0 if selector else 1
    count = len(op.regions or function_names(op))
    return selector if 0 <= selector < count else count - 1


def is_stateless(op: Operation) -> bool:
    """Whether a branch or loop claims to have no effects, by its name or its attribute."""
    return op.name.startswith("tf.Stateless") or op.attrs.get("is_stateless") is TRUE


def loop_attributes(loop: Operation) -> dict[str, Attribute]:
    """Those that both forms of a loop have."""
    names = ("is_stateless", "parallel_iterations", "shape_invariant")
    stated = {name: value for name, value in loop.attrs.entries if name in names}
    return {"is_stateless": TRUE, "parallel_iterations": _DEFAULT_PARALLEL_ITERATIONS, **stated}


def operand_groups(op: Operation) -> dict[str, range]:
    """By the names of the op's inputs. Empty if the op does not say where its lists end."""
    definition, count = definition_of(op.info), len(op.operands)
    if definition is None or "operandSegmentSizes" in op.info.inherent:
        return op.groups("operand")
    sizes: list[int | None] = []
    for argument in definition.inputs:
        types = op.get(argument.type_list_attr, ArrayAttr)
        sizes.append(1 if not argument.is_list else None if types is None else len(types))
    rest = count - sum(size or 0 for size in sizes)
    if sizes.count(None) > 1 or rest < 0 or (rest and None not in sizes):
        return {}
    groups, start = {}, 0
    for argument, size in zip(definition.inputs, sizes, strict=True):
        groups[argument.name] = range(start, start + (rest if size is None else size))
        start = groups[argument.name].stop
    return groups


def keep_carried(
    ops: Sequence[Operation], bodies: Sequence[Region], arguments: Sequence[int], results: Sequence[int]
) -> None:
    """Keep only these arguments and results, in all the ops that run `bodies`. A loop keeps the same of both.

    Nothing may use what goes, but for the exits of the bodies.
    """
    giving = giving_bodies(ops[0], bodies)
    for body in dict.fromkeys(bodies):
        edit_body(body, arguments, results if body in giving else None)
    for op in ops:
        edit_op(op, _around_passed(op, [passed_indices(op)[index] for index in arguments]), results)


def add_arguments(
    op: Operation, bodies: Sequence[Region], values: Sequence[Value]
) -> list[list[BlockArgument]]:
    """Pass more values to bodies that only `op` runs. Returns the new arguments of each body.

    A loop gets as many new results, and its body hands the values on unchanged until its exit is told
    otherwise. The regions of a branch take no arguments: they use outer values.
    """
    count, types = len(passed_indices(op)), [value.type for value in values]
    for body in dict.fromkeys(bodies):
        edit_body(body, [*range(count), *types])
    added = [body.blocks[0].arguments[count:] for body in bodies]
    if op.name in LOOPS:
        edit_body(bodies[1], None, [*range(count), *added[1]])
    results = [*range(len(op.results)), *(types if op.name in LOOPS else ())]
    edit_op(op, _around_passed(op, [*passed_indices(op), *values]), results)
    return added


def add_results(op: Operation, bodies: Sequence[Region], given: Sequence[Sequence[Value]]) -> list[Value]:
    """Have each body of a branch or call, which only `op` runs, give more values. Returns the new results."""
    count = len(op.results)
    for body, values in dict(zip(bodies, given, strict=True)).items():
        edit_body(body, None, [*range(count), *values])
    edit_op(op, None, [*range(count), *[value.type for value in given[0]]])
    return op.results[count:]


def _around_passed(op: Operation, passed: Sequence[int | Value]) -> list[int | Value]:
    indices = passed_indices(op)
    return [*range(indices.start), *passed, *range(indices.stop, len(op.operands))]


def edit_op(
    op: Operation,
    operands: Sequence[int | Value] | None,
    results: Sequence[int | Type] | None = None,
    retyped: Container[Value] = (),
) -> None:
    """Change an op's operands and results in place, with the attributes that restate them.

    A number keeps the one at that position, a value or type is a new one, and None keeps all. `retyped` has
    the kept values whose types were changed.
    """
    operands = range(len(op.operands)) if operands is None else operands
    results = range(len(op.results)) if results is None else results
    groups, old_operands, old_results = operand_groups(op), op.operands, op.results
    op.set_operands(_picked(old_operands, operands, lambda value: value))
    op.results = _picked(old_results, results, lambda type: Value(type, op, 0))
    for index, result in enumerate(op.results):
        result.index = index
    members = _regrouped(groups, operands)
    attrs: dict[str, Attribute | None] = {
        "operandSegmentSizes": DenseArrayAttr(I32, tuple([len(group) for group in members.values()]))
    }
    if definition := definition_of(op.info):
        lists = {
            argument.type_list_attr: [op.operands[index] for index in members[argument.name]]
            for argument in definition.inputs
            if argument.name in members
        }
        if len(definition.outputs) == 1:
            lists[definition.outputs[0].type_list_attr] = op.results
        for name, values in lists.items():
            if all(isinstance(item, Type) for item in op.get(name, ArrayAttr) or ()):
                attrs[name] = ArrayAttr(tuple([element_of(value.type) for value in values]))
    if op.get("T", Type) is not None and op.results and op.result in retyped:
        attrs["T"] = element_of(op.result.type)
    if op.name in CONTROL_FLOW:
        attrs["output_shapes"] = _shapes(op, "output_shapes", len(old_results), results, op.results, retyped)
    restated = {name: value for name, value in attrs.items() if value is not None and name in op.attrs}
    op.attrs = op.attrs.without(*_OP_HINTS).updated(restated)


def _regrouped(groups: dict[str, range], operands: Sequence[int | Value]) -> dict[str, list[int]]:
    """The new positions in each group. A new operand joins the group that is not of a fixed size."""
    group_of = {index: name for name, indices in groups.items() for index in indices}
    members: dict[str, list[int]] = {name: [] for name in groups}
    passed = next((name for name in ("input", "args") if name in groups), next(reversed(groups), ""))
    for index, operand in enumerate(operands if groups else ()):
        members[group_of[operand] if isinstance(operand, int) else passed].append(index)
    return members


def edit_body(
    body: Region,
    arguments: Sequence[int | Type] | None,
    results: Sequence[int | Value] | None = None,
    retyped: Container[Value] = (),
) -> None:
    """The same for the arguments and results of a region, and for its function's signature. Not for calls."""
    owner, entry, exits = body.op, body.blocks[0], exits_of(body)
    assert owner is not None
    old_count = len(entry.arguments)
    arguments = range(old_count) if arguments is None else arguments
    entry.arguments = _picked(
        entry.arguments, arguments, lambda type: BlockArgument(type, entry, 0, owner.location)
    )
    for index, argument in enumerate(entry.arguments):
        argument.index = index
    if owner.name in LOOPS and body is owner.regions[0]:
        # A condition may yield all its arguments after its verdict.
        if len(exits[0].operands) > 1:
            exits[0].set_operands([exits[0].operands[0], *entry.arguments])
        return
    for end in exits if results is not None else ():
        end.set_operands(_picked(end.operands, results or (), lambda value: value))
    if owner.info.is_function:
        returned = range(len(function_type(owner).results)) if results is None else results
        _restate_signature(owner, arguments, returned, retyped)


def _restate_signature(
    function: Operation,
    arguments: Sequence[int | Type],
    results: Sequence[int | Value],
    retyped: Container[Value],
) -> None:
    old, exits, taken = function_type(function), exits_of(function.regions[0]), function.body.arguments
    given = exits[0].operands if exits else []
    outputs = exits[0].operand_types if exits else _picked(old.results, results, lambda value: value.type)
    attrs = signature_attributes(
        FunctionType(function.body.argument_types, tuple(outputs)),
        _dictionaries(argument_attributes(function), arguments, taken, retyped),
        _dictionaries(result_attributes(function), results, given, retyped),
    )
    if shapes := _shapes(function, "tf._input_shapes", len(old.inputs), arguments, taken, retyped):
        attrs["tf._input_shapes"] = shapes
    if entry := function.get("tf.entry_function", DictAttr):
        entry = _renamed(entry, "inputs", len(old.inputs), arguments)
        attrs["tf.entry_function"] = _renamed(entry, "outputs", len(old.results), results)
    function.attrs = function.attrs.without("arg_attrs", "res_attrs", "tf._input_shapes").updated(attrs)


def _picked(old: Sequence[T], picks: Sequence[int | New], make: Callable[[New], T]) -> list[T]:
    return [old[pick] if isinstance(pick, int) else make(pick) for pick in picks]


def _dictionaries(
    stated: Sequence[DictAttr], picks: Sequence[object], values: Sequence[Value], retyped: Container[Value]
) -> list[DictAttr]:
    dictionaries = _picked(stated, picks, lambda _: NO_ATTRIBUTES)
    for index, value in enumerate(values):
        if value in retyped:
            dictionaries[index] = dictionaries[index].without(*_ARGUMENT_HINTS)
    return dictionaries


def _shapes(
    op: Operation,
    name: str,
    count: int,
    picks: Sequence[object],
    values: Sequence[Value],
    retyped: Container[Value],
) -> ArrayAttr | None:
    """An attribute that had a shape for each of `count` values, for those that there are now."""
    stated = op.get(name, ArrayAttr)
    if stated is None or len(stated) != count:
        return None
    shapes = [
        stated[pick] if isinstance(pick, int) and value not in retyped else ShapeAttr(value.type.shape)
        for pick, value in zip(picks, values, strict=True)
    ]
    return ArrayAttr(tuple(shapes))


def _renamed(entry: DictAttr, key: str, count: int, picks: Sequence[object]) -> DictAttr:
    """The node names of a graph's inputs or outputs. Whoever adds one must name it."""
    stated = entry.get(key)
    names = stated.value.split(",") if isinstance(stated, StringAttr) and stated.value else []
    if not names or len(names) != count:
        return entry
    return entry.updated({key: StringAttr(",".join([names[at] for at in picks if isinstance(at, int)]))})
