"""Values that pass through branches and loops although they are constant, or not needed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.analysis.effects import effects_of
from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS, LOOPS, functions_of, keep_carried
from tfcall_opt.dialects.tf.ops import build_cast, build_constant, hand_over_uses
from tfcall_opt.dialects.tf.patterns.readers import is_cell_weight
from tfcall_opt.dialects.tf.traits import before_identities
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Value
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.types import I32, TensorType
from tfcall_opt.rewrite.folding import constant_of, is_elided

# A larger constant stays outside, so that a weight is not stored once for each function that uses it.
_LARGEST_COPY = 1 << 10


def trim_carried_values(module: Operation, context: Context) -> int:
    """Returns how many operands and results went."""
    removed = sum(_trim_region_loop(loop, context) for loop in module.find("tf.WhileRegion"))
    for functions, ops in _families(module, context).items():
        if all(op.block for op in ops):
            trim = _trim_loops if ops[0].name in LOOPS else _trim_branches
            removed += trim(ops, functions, context)
    return removed


def _families(module: Operation, context: Context) -> dict[tuple[Operation, ...], list[Operation]]:
    """The ops that name the same functions, where nothing else can see those functions' signatures."""
    users, families = users_by_symbol(module, context.symbols), dict[tuple[Operation, ...], list[Operation]]()
    for op in module.find(*FUNCTIONAL_FORMS):
        functions = tuple(functions_of(op, context.symbols))
        if functions and all(map(_is_editable, functions)):
            families.setdefault(functions, []).append(op)
    return {
        functions: ops
        for functions, ops in families.items()
        if len({op.name for op in ops}) == 1
        and all(len(users[function]) == len(ops) for function in functions)
        and (ops[0].name not in LOOPS or functions[0] is not functions[1])
    }


def _is_editable(function: Operation) -> bool:
    return has_body(function) and visibility(function) == "private" and len(function.regions[0].blocks) == 1


def _trim_branches(ops: list[Operation], branches: Sequence[Operation], context: Context) -> int:
    blocks, first = [function.body for function in dict.fromkeys(branches)], ops[0]
    for index in range(len(first.operands) - 1):
        _copy_constant_in(
            [op.operands[1 + index] for op in ops], [block.arguments[index] for block in blocks]
        )
    for index in range(len(first.results)):
        _forward_common_result(ops, index, [block.terminator.operands[index] for block in blocks])
    results = [at for at in range(len(first.results)) if any(op.results[at].uses for op in ops)]
    arguments = [
        at for at in range(len(first.operands) - 1) if any(block.arguments[at].uses for block in blocks)
    ]
    removed = len(first.operands) - 1 - len(arguments) + len(first.results) - len(results)
    if removed:
        keep_carried(ops, [function.regions[0] for function in branches], arguments, results)
    return removed


def _forward_common_result(ops: list[Operation], index: int, returned: list[Value]) -> None:
    """Where all branches return the same argument or constant, it need not pass through them."""
    constant, is_argument = _small_constant(returned), all(value.op is None for value in returned)
    for op in ops:
        if not op.results[index].uses:
            continue
        if constant is not None:
            hand_over_uses(op.results[index], build_constant(Builder.before(op), constant, constant.type), op)
        elif is_argument and len({value.index for value in returned}) == 1:
            hand_over_uses(op.results[index], op.operands[1 + returned[0].index], op)


def _small_constant(values: Iterable[Value]) -> ElementsAttr | None:
    constant, *others = {*map(constant_of, values)}
    if others or not isinstance(constant, ElementsAttr) or is_elided(constant):
        return None
    return constant if constant.is_splat or (constant.type.size or 0) <= _LARGEST_COPY else None


def _copy_constant_in(
    passed: list[Value], arguments: list[BlockArgument], spared: Operation | None = None
) -> None:
    constant = _small_constant(passed)
    for argument in arguments if constant is not None else ():
        if uses := [use for use in argument.uses if use != (spared, argument.index)]:
            assert constant is not None and passed[0].op is not None
            build = Builder(argument.owner, argument.owner.first, passed[0].op.location)
            copy = build_constant(build, constant, constant.type)
            copy = copy if copy.type is argument.type else build_cast(build, copy, argument.type)
            for user, index in uses:
                user.set_operand(index, copy)


def _trim_loops(loops: list[Operation], functions: Sequence[Operation], context: Context) -> int:
    condition, body = (function.body for function in functions)
    end, count = body.terminator, len(body.arguments)
    usual = _counter_and_limit(body)
    for index, argument in enumerate(body.arguments):
        if end.operands[index] is argument:
            # Converters look in the condition for the limit on iterations.
            takers = [argument] if index in usual else [argument, condition.arguments[index]]
            if not is_cell_weight(argument):
                _copy_constant_in([loop.operands[index] for loop in loops], takers, spared=end)
            for loop in loops:
                if loop.results[index].uses:
                    hand_over_uses(loop.results[index], loop.operands[index], loop)
    kept = _needed(loops, condition, body, context, [*usual, *_outputs_of_cell(body)])
    # TensorFlow's loops carry at least one value.
    if not kept or len(kept) == count:
        return 0
    keep_carried(loops, [function.regions[0] for function in functions], kept, kept)
    return count - len(kept)


def _counter_and_limit(body: Block) -> tuple[int, ...]:
    """TensorFlow's loops begin with these two, and tf2onnx takes them by their position."""
    first = [argument.type for argument in body.arguments[:2]]
    is_usual = first == [TensorType((), I32)] * 2 and body.terminator.operands[1] is body.arguments[1]
    return (0, 1) if is_usual else ()


def _outputs_of_cell(body: Block) -> list[int]:
    """tf2onnx knows an LSTM or a GRU only if it lists its outputs, whether or not anything reads them."""
    ends = [before_identities(value).op for value in body.terminator.operands]
    lists = [index for index, op in enumerate(ends) if op and op.name == "tf.TensorListSetItem"]
    return lists if lists and any(map(is_cell_weight, body.arguments)) else []


def _trim_region_loop(loop: Operation, context: Context) -> int:
    if loop.block is None or len(loop.body.terminator.operands) > 1:
        return 0
    condition, body = (region.blocks[0] for region in loop.regions)
    kept = _needed([loop], condition, body, context)
    dropped = len(loop.operands) - len(kept) if kept else 0
    if dropped:
        keep_carried([loop], loop.regions, kept, kept)
    return dropped


def _needed(
    loops: list[Operation], condition: Block, body: Block, context: Context, spared: Iterable[int] = ()
) -> list[int]:
    """The carried values that a result, the condition or an effect needs. Erases what only fed the others."""
    end, live = body.terminator, set[Operation]()
    needed = {*spared, *[at for at, argument in enumerate(condition.arguments) if argument.uses]}
    needed |= {result.index for loop in loops for result in loop.results if result.uses}
    ops = body.ops()[:-1]
    pending_ops = [op for op in ops if effects_of(op, context).may_write]
    pending = [end.operands[index] for index in needed]
    while pending or pending_ops:
        if pending_ops:
            if (op := pending_ops.pop()) not in live:
                live.add(op)
                pending += [value for inner in op.walk() for value in inner.operands]
        elif (value := pending.pop()).block is body:
            if value.op is not None:
                pending_ops.append(value.op)
            elif value.index not in needed:
                needed.add(value.index)
                pending.append(end.operands[value.index])
    if needed and len(needed) < len(body.arguments):
        for op in ops:
            if op not in live:
                op.discard()
    return sorted(needed)
