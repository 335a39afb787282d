"""Carrying types along uses, into callees and back out, until nothing changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from tfcall_opt.analysis.callgraph import cyclic_nodes, functions_in, named_symbols, users_by_symbol
from tfcall_opt.dialects.tf.executor.ops import SINK
from tfcall_opt.dialects.tf.ops import CAST, build_cast
from tfcall_opt.dialects.tf.shapes.lattice import common, refined, with_shape
from tfcall_opt.dialects.tf.shapes.rules import agreed_types, inferred_types
from tfcall_opt.dialects.tf.structure import functions_of
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.dialects.upstream.func.ops import RETURN
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.symbols import SymbolTables, function_type, has_body, symbol_name
from tfcall_opt.ir.types import FunctionType, TensorType, Type
from tfcall_opt.rewrite.folding import put_constant_last

Types = Sequence[Type]

_ENTRY_MARKERS = ("tf.entry_function", "tf_saved_model.exported_names")
_LAUNCHES = ("tf_device.launch_func", "tf_device.cluster_func")
_FUNCTIONAL = ("tf.If", "tf.Case", "tf.While")


class ShapeFlow:
    """A worklist of ops. An op comes back only when a type that it depends on has changed."""

    def __init__(self, module: Operation, symbols: SymbolTables, max_rounds: int) -> None:
        self._symbols = symbols
        self._users = users_by_symbol(module, symbols)
        bodies = {function: function.walk() for function in functions_in(module) if has_body(function)}
        self._unvisited = bodies
        self._open_returns = {end for end in map(self._open_return, bodies) if end}
        named = {
            f: [s for op in ops if op.attrs.symbols for s in named_symbols(op, symbols)]
            for f, ops in bodies.items()
        }
        # Only in a cycle can the types of arguments keep changing.
        self._rounds_left = dict.fromkeys(cyclic_nodes(bodies, lambda f: named.get(f, ())), max_rounds)
        # What each call passed when it was last looked at, and for each callee how often that occurs.
        self._passed: dict[Operation, Types | None] = {}
        self._tally: dict[Operation, Counter[Types | None]] = {}
        self._pending: dict[Operation, None] = {}
        self.refinements = 0

    def run(self) -> None:
        for function in sorted(self._unvisited, key=lambda function: symbol_name(function) != "main"):
            self._enter(function)
            while self._pending:
                op = self._pending.popitem()[0]
                if op.block is not None:
                    self._visit(op)

    def set_arguments(self, function: Operation, types: Types) -> None:
        self._set_block_arguments(function.body, types)
        function.set(
            "function_type", FunctionType(function.body.argument_types, function_type(function).results)
        )

    def _enter(self, function: Operation) -> None:
        if self._unvisited.pop(function, None):
            self._pending.update(dict.fromkeys(reversed(function.walk_inner_first()[:-1])))

    def _visit(self, op: Operation) -> None:
        if op.info is RETURN:
            if op in self._open_returns:
                self._return(op)
        elif op.info.is_terminator:
            assert op.parent is not None
            self._pending[op.parent] = None
        elif op.info is SINK:
            token, fed = op.operands[:2]
            assert token.op is not None
            self._set_type(token.op.result, fed.type)
        elif op.name in _FUNCTIONAL:
            self._functional(op)
        elif op.name == "tf.WhileRegion":
            blocks = [region.blocks[0] for region in op.regions]
            carried = self._loop(op, blocks[1].terminator.operand_types, blocks[1].argument_types)
            for block in blocks:
                self._set_block_arguments(block, carried)
        elif _is_tf_call(op):
            self._call(op)
        elif op.name == "func.call" and (callee := self._symbols.callee(op)) and has_body(callee):
            self._refine(op, function_type(callee).results)
        elif op.info is CAST:
            if any(user.info is not RETURN and self._accepts_refinement(user) for user in op.result.users()):
                source = op.operands[0].type
                self._refine(op, [source])
                self._refine(op, [with_shape(op.result.type, source.shape)])
            self._pending.update({user: None for user in op.result.users() if user.info is RETURN})
        else:
            if op.info.is_commutative:
                put_constant_last(op)
            self._refine(op, inferred_types(op))

    def _call(self, call: Operation) -> None:
        callee = self._symbols.callee(call)
        if callee is None or not has_body(callee) or _passed_by(call) is None:
            return
        if callee not in self._tally:
            self._passed.update({user: _passed_by(user) for user in self._users[callee]})
            self._tally[callee] = Counter([self._passed[user] for user in self._users[callee]])
        tally, before, now = self._tally[callee], self._passed[call], call.operand_types
        tally[before] -= 1
        tally[now] += 1
        self._passed[call] = now
        if len(call.results) == len(function_type(callee).results):
            self._refine(call, function_type(callee).results)
        if tally[now] == len(self._users[callee]):
            self._pass_in(callee, now)

    def _functional(self, op: Operation) -> None:
        found = [self._symbols.resolve(op, name) for name in functions_of(op)]
        functions = [function for function in found if function and function.info.is_function]
        if len(functions) != len(found):
            return
        signatures = [*map(function_type, functions)]
        if op.name == "tf.While":
            passed = self._loop(op, signatures[1].results, signatures[1].inputs)
        else:
            passed = op.operand_types[1:]
            self._refine(op, agreed_types([signature.results for signature in signatures]))
        for function in reversed(functions):
            if has_body(function) and len(self._users[function]) == 1:
                self._pass_in(function, passed)

    def _loop(self, loop: Operation, handed_on: Types, declared: Types) -> Types:
        """Refine a loop's results, and return what its condition and body may take for granted."""
        if "shape_invariant" not in loop.attrs:
            self._refine(loop, loop.operand_types)
            return loop.operand_types
        # Shapes may change from round to round, so only what holds for the first and for all others is sure.
        carried = [*map(common, loop.operand_types, handed_on)]
        self._refine(loop, carried)
        return [*map(refined, declared, carried)]

    def _pass_in(self, function: Operation, types: Types) -> None:
        is_entry = symbol_name(function) == "main" or any(name in function.attrs for name in _ENTRY_MARKERS)
        inputs = function_type(function).inputs
        fits = len(inputs) == len(types) and all(map(cast_compatible, inputs, types))
        if fits and not is_entry and inputs != tuple(types) and self._rounds_left.get(function) != 0:
            if function in self._rounds_left:
                self._rounds_left[function] -= 1
            self.set_arguments(function, types)
        self._enter(function)

    def _open_return(self, function: Operation) -> Operation | None:
        """The function's only return, if all that name the function can take other result types."""
        ends = [block.terminator for block in function.regions[0].blocks if not block.successors]
        users = self._users.get(function, ())
        may_change = all(
            user.name == "func.call" or user.info.dialect in ("tf", "tf_device") for user in users
        )
        return ends[0] if may_change and len(ends) == 1 and ends[0].info is RETURN else None

    def _return(self, end: Operation) -> None:
        for index, value in enumerate(end.operands):
            cast = value.op
            if cast and cast.info is CAST and cast_compatible(cast.operands[0].type, value.type):
                source = cast.operands[0]
                best = refined(source.type, value.type)
                if best is not value.type:
                    if best is not source.type:
                        source = build_cast(Builder.before(end).at(cast.location), source, best)
                    end.set_operand(index, source)
                    if not value.uses:
                        cast.erase()
        function = end.parent
        assert function is not None
        if end.operand_types != function_type(function).results:
            function.set("function_type", FunctionType(function.body.argument_types, end.operand_types))
            for user in self._users.get(function, ()):
                if user.name == "func.call":
                    for result, type in zip(user.results, end.operand_types, strict=True):
                        self._set_type(result, type)
                elif user.block and _owner(user) not in self._unvisited:
                    self._pending.setdefault(user)

    def _set_block_arguments(self, block: Block, types: Types) -> None:
        for argument, type in zip(block.arguments, types, strict=True):
            self._set_type(argument, type)

    def _refine(self, op: Operation, types: Iterable[Type]) -> None:
        for result, type in zip(op.results, types, strict=False):
            self._set_type(result, refined(result.type, type))

    def _set_type(self, value: Value, type: Type) -> None:
        """The users that compare types exactly get a cast back to the old one."""
        old = value.type
        if type is old or not isinstance(old, TensorType):
            return
        value.type = type
        self.refinements += 1
        # A callee's argument takes the type that is passed, even one that says less.
        cast, is_wider = None, refined(type, old) is not type
        for user, index in reversed([*value.uses]):
            # A launch takes any shape. TensorFlow casts the results of ops for it all the same.
            accepts = self._accepts_refinement(user) or (value.op is None and user.name in _LAUNCHES)
            fixes_types = user.regions or user.name in ("tf_executor.fetch", "tf_executor.yield", "tf.Yield")
            if accepts and not (is_wider and fixes_types):
                self._pending.setdefault(user)
                continue
            block = value.block
            assert block is not None and block.region is not None
            if block.region.op and block.region.op.name == "tf_executor.graph":
                # A graph holds only nodes, so the cast joins the user in its island.
                cast = build_cast(Builder.before(user), value, old)
            elif cast is None:
                build = Builder.after(value.op) if value.op else Builder(block, block.first, user.location)
                cast = build_cast(build, value, old)
            user.set_operand(index, cast)

    def _accepts_refinement(self, user: Operation) -> bool:
        if user.name == "tf_device.return":
            return user.parent is not None and user.parent.name in ("tf_device.launch", "tf_device.cluster")
        return user.info.dialect == "tf" or user.info.dialect == "tf_executor" or user in self._open_returns


def _owner(op: Operation) -> Operation | None:
    return next((ancestor for ancestor in op.ancestors() if ancestor.info.is_function), None)


def _is_tf_call(op: Operation) -> bool:
    return "CallOpInterface" in op.info.traits and op.info.dialect == "tf"


def _passed_by(user: Operation) -> Types | None:
    """None for a use that does not let its arguments flow in."""
    is_open = (
        "CallOpInterface" in user.info.traits and user.attrs.get("_disable_call_shape_inference") is not TRUE
    )
    return user.operand_types if is_open else None
