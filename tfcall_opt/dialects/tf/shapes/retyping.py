"""Giving a value another type, with a cast for each user that would not be valid with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tfcall_opt.dialects.tf.control_flow import BRANCHES, CASES, CONTROL_FLOW, LOOPS, functions_of
from tfcall_opt.dialects.tf.executor.ops import FETCH, GRAPH, SINK, YIELD
from tfcall_opt.dialects.tf.ops import build_cast
from tfcall_opt.dialects.tf.shapes.lattice import refined
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables, function_type, has_body, symbol_name
from tfcall_opt.ir.types import Type

_LAUNCHES = ("tf_device.launch_func", "tf_device.cluster_func")
_CHECKED = {*CONTROL_FLOW, "tf.Yield"}
_TAKE_A_SCALAR = {*CASES, "tf.IfRegion", "tf_executor.LoopCond"}


class Retyping:
    def __init__(self, symbols: SymbolTables, users: Mapping[Operation, Sequence[Operation]]) -> None:
        self._symbols = symbols
        self._users = users
        self._open_returns: dict[Operation, Operation | None] = {}
        self._control_flow: dict[Operation, list[Operation]] = {}
        self._functions: dict[Operation, list[Operation]] = {}

    def open_return(self, function: Operation) -> Operation | None:
        """The function's only return, if all that name the function can take other result types."""
        if function not in self._open_returns:
            blocks = function.regions[0].blocks if has_body(function) else ()
            ends = [block.terminator for block in blocks if not block.successors]
            users = self._users.get(function, ())
            may_change = not is_named_in_text(function, self._symbols) and all(
                user.name == "func.call" or user.info.dialect in ("tf", "tf_device") for user in users
            )
            is_open = may_change and len(ends) == 1 and ends[0].info is RETURN
            self._open_returns[function] = ends[0] if is_open else None
            self._control_flow[function] = [user for user in users if user.name in _CHECKED]
        return self._open_returns[function]

    def set_type(self, value: Value, type: Type) -> None:
        old, value.type = value.type, type
        cast = None
        # A callee's argument may take a type that says less.
        is_wider = value.op is None and refined(type, old) is not type
        for user, index in reversed([*value.uses]):
            # A launch takes any shape. TensorFlow casts the results of ops for it all the same.
            accepts = self.accepts(user, index, type) or (value.op is None and user.name in _LAUNCHES)
            if accepts and not (is_wider and _fixes_types(user)):
                continue
            if _is_in_graph(value):
                # A graph holds only nodes, so the cast joins the user in its island.
                cast = build_cast(Builder.before(user), value, old)
            elif cast is None:
                block = value.block
                assert block is not None
                build = Builder.after(value.op) if value.op else Builder(block, block.first, user.location)
                cast = build_cast(build, value, old)
            user.set_operand(index, cast)

    def can_set_type(self, value: Value, type: Type) -> bool:
        """There is no place for a cast between two nodes of a graph."""
        return not _is_in_graph(value) or all(
            self.accepts(user, index, type) for user, index in value.uses if user.block is value.block
        )

    def accepts(self, user: Operation, index: int, type: Type) -> bool:
        """Code that never runs may give a type that contradicts the place where it ends up."""
        info = user.info
        if info.dialect == "tf" and info.name not in _CHECKED:
            return True
        parent = user.parent
        assert parent is not None
        if info.name == "tf_device.return":
            return parent.name in ("tf_device.launch", "tf_device.cluster")
        if info in (YIELD, FETCH):
            return self.can_set_type(parent.results[index], type)
        if info is SINK:
            source = user.operands[0].op
            return source is not None and self.can_set_type(source.result, type)
        if info.dialect not in ("tf", "tf_executor") and not (
            info is RETURN and self.open_return(parent) is user
        ):
            return False
        if index == 0 and type.shape and info.name in _TAKE_A_SCALAR:
            return False
        return all(cast_compatible(type, other) for other in self._compared_with(user, index, parent))

    def _compared_with(self, user: Operation, index: int, parent: Operation) -> Iterator[Type]:
        if user.info.dialect == "tf_executor":
            if user.name == "tf_executor.Merge" or (index == 0 and user.name != "tf_executor.island"):
                yield from (
                    result.type for result in user.results[: 1 if user.name == "tf_executor.Merge" else -1]
                )
        elif user.name in LOOPS:
            yield from self._loop_types(user, index, with_result="shape_invariant" not in user.attrs)
        elif user.name in BRANCHES and index:
            yield from (function_type(branch).inputs[index - 1] for branch in self._functions_of(user))
        elif user.info.is_terminator:
            for owner in self._control_flow[parent] if user.info is RETURN else [parent]:
                if owner.name in BRANCHES:
                    yield owner.results[index].type
                elif owner.name in LOOPS and self._ends_body(user, parent, owner):
                    yield from self._loop_types(owner, index, with_result=True)

    def _ends_body(self, end: Operation, parent: Operation, loop: Operation) -> bool:
        return end.block in loop.regions[1].blocks if loop.regions else parent in self._functions_of(loop)[1:]

    def _loop_types(self, loop: Operation, index: int, *, with_result: bool) -> Iterator[Type]:
        if loop.regions:
            yield from (region.blocks[0].arguments[index].type for region in loop.regions)
        else:
            yield from (function_type(function).inputs[index] for function in self._functions_of(loop))
        if with_result:
            yield loop.results[index].type

    def _functions_of(self, op: Operation) -> list[Operation]:
        if op not in self._functions:
            self._functions[op] = functions_of(op, self._symbols)
        return self._functions[op]


def is_named_in_text(function: Operation, symbols: SymbolTables) -> bool:
    """Whether a function that is kept as text may use it, in ways that we cannot see."""
    table = symbols.around(function)
    return table is not None and symbol_name(function) in table.named_in_text


def _fixes_types(user: Operation) -> bool:
    """Whether other types follow those of its operands, and would have to say less too."""
    ends_loop = user.info.is_terminator and user.parent is not None and user.parent.name in LOOPS
    return bool(user.regions) or user.info in (FETCH, YIELD) or ends_loop


def _is_in_graph(value: Value) -> bool:
    op = value.op
    return op is not None and op.info.dialect == "tf_executor" and op.info is not GRAPH
