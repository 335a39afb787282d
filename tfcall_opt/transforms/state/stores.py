"""Stacks and tensor arrays as local variables: one for the buffer, and more for a size or for gradients."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from tfcall_opt.dialects.tf.control_flow import LOOPS, bodies_of, edit_body, edit_op, exits_of, passed_indices
from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.dialects.tf.traits import ALIASES
from tfcall_opt.dialects.tf.types import TfType, cast_compatible
from tfcall_opt.ir.core import BlockArgument, Operation, Region, Value
from tfcall_opt.ir.types import TensorType, Type, element_of
from tfcall_opt.transforms.state.buffers import SIZE_TYPE, Emitter, sizes_of
from tfcall_opt.transforms.state.resources import ResourceWalk, Sources
from tfcall_opt.transforms.state.walk import swap_argument

# The name of a stack's companion. Those of a tensor array are named by the source of a gradient.
SIZE = None
Name = str | None


class Store:
    def __init__(self, variable: Value, *, accumulates: bool = False) -> None:
        self.variable = variable
        # Whether a write adds to what is there, as in a gradient.
        self.accumulates = accumulates
        self.companions: dict[Name, Store] = {}

    @property
    def type(self) -> TensorType:
        held = held_type(self.variable.type)
        assert held is not None
        return held

    def read(self, emit: Emitter) -> Value:
        return emit.op("ReadVariableOp", self.type, self.variable)

    def write(self, emit: Emitter, value: Value) -> None:
        emit.build.op("tf.AssignVariableOp", self.variable, value, types=[])

    def check_fit(self, op: Operation, value: Value, leading: int = 0) -> None:
        """`value` is one element, or with a leading axis several."""
        shape = (*[None] * leading, *sizes_of(self.type)[1:])
        if not cast_compatible(value.type, TensorType(shape, self.type.element)):
            raise op.error(f"has a {value.type}, which does not fit among the rows of a {self.type}")


def local_store(emit: Emitter, type: TensorType, *, accumulates: bool = False) -> Store:
    return Store(emit.op("MlirLocalVarOp", _handle_type(type)), accumulates=accumulates)


def _handle_type(held: Type) -> TensorType:
    return TensorType((), TfType("resource", (held,)))


class _Outcome(NamedTuple):
    sources: Sources
    # Each further argument: the position of a store, and the names that lead to one of its companions.
    wanted: list[tuple[int, tuple[Name, ...]]]


class StoreWalk(ResourceWalk[Store, _Outcome]):
    """A buffer's variable takes the place of the handle. The companions that a body needs come last."""

    # For each op that tells what the elements are: its operand, or None for its result, and the leading axes.
    accesses: ClassVar[Mapping[str, tuple[int | None, int]]]
    # Those that every body is given.
    usual_companions: ClassVar[Sequence[Name]] = ()

    def accessed_type(self, handle: Value) -> TensorType | None:
        """The first static type that an access gives the elements, wherever the handle is passed."""
        pending, seen = [handle], {handle}
        for value in pending:
            for op, index in value.uses:
                if op.name in self.accesses and index == 0:
                    position, leading = self.accesses[op.name]
                    type = (op.result if position is None else op.operands[position]).type
                    if type.shape is not None and None not in type.shape[leading:]:
                        return TensorType(type.shape[leading:], element_of(type))
                fresh = [target for target in self._targets(op, index) if target not in seen]
                seen.update(fresh)
                pending += fresh
        return None

    def _targets(self, op: Operation, index: int) -> list[Value]:
        """What an operand becomes, as far as this walk follows it."""
        if op.name in ALIASES:
            return op.results[index : index + 1]
        passed = passed_indices(op)
        bodies = bodies_of(op, self.context.symbols) if index in passed else []
        at = index - passed.start
        arguments = [value for body in bodies for value in body.blocks[0].arguments[at : at + 1]]
        return [*arguments, *(op.results[at : at + 1] if op.name in LOOPS else ())]

    def companion(self, store: Store, name: Name, user: Operation) -> Store:
        """Made on first need: as a further argument, or else beside the store, before `user` runs."""
        if name not in store.companions:
            type, home = SIZE_TYPE if name is SIZE else store.type, store.variable.block
            assert home is not None
            if isinstance(store.variable, BlockArgument):
                new = Store(BlockArgument(_handle_type(type), home, -1, user.location), accumulates=True)
            else:
                emit = Emitter(next(op for op in (user, *user.ancestors()) if op.block is home))
                new = local_store(emit, type, accumulates=True)
                new.write(emit, emit.zeros(type))
            store.companions[name] = new
        return store.companions[name]

    def _reached(self, store: Store | None, names: Sequence[Name], user: Operation) -> Value:
        assert store is not None
        for name in names:
            store = self.companion(store, name, user)
        return store.variable

    def variant(self, passed: Sequence[Store | None]) -> Hashable:
        return tuple([store and (store.type, store.accumulates) for store in passed])

    def change_bodies(
        self, op: Operation, bodies: Sequence[Region], passed: Sequence[Store | None]
    ) -> _Outcome:
        taken = {body: self._enter(op, body, passed) for body in dict.fromkeys(bodies)}
        sources = self.sources(op, bodies, taken)
        wanted = [
            (index, names)
            for index in range(len(passed))
            for names in {names: None for stores in taken.values() for names in _paths(stores[index])}
        ]
        for body, stores in taken.items():
            [end], count = exits_of(body), len(passed)
            extra = [self._reached(stores[index], names, op) for index, names in wanted]
            for index, store in enumerate(self.held_by(end.operands)):
                if store:
                    end.set_operand(index, store.variable)
            handed_on = extra if op.name in LOOPS and body is bodies[1] else []
            arguments = [*range(count), *[value.type for value in extra]]
            retyped = [store.variable for store in stores if store]
            edit_body(body, arguments, [*range(len(end.operands)), *handed_on], retyped)
            for value, argument in zip(extra, body.blocks[0].arguments[count:], strict=True):
                value.replace_uses(argument)
        return _Outcome(sources, wanted)

    def _enter(self, op: Operation, body: Region, passed: Sequence[Store | None]) -> list[Store | None]:
        stores: list[Store | None] = []
        for old, given in zip([*body.blocks[0].arguments], passed, strict=True):
            store = given and Store(swap_argument(old, given.variable.type), accumulates=given.accumulates)
            if store:
                self.held[old] = store
                for name in self.usual_companions:
                    self.companion(store, name, op)
            stores.append(store)
        self.walk(body)
        return stores

    def change_op(self, op: Operation, passed: Sequence[Store | None], outcome: _Outcome) -> None:
        extra = [self._reached(passed[index], names, op) for index, names in outcome.wanted]
        for index, store in zip(passed_indices(op), passed, strict=True):
            if store:
                op.set_operand(index, store.variable)
        retyped = []
        for result, source in zip([*op.results], outcome.sources, strict=False):
            if source is not None and (store := passed[source]):
                self.held[result], result.type = store, store.variable.type
                retyped.append(result)
        results = [*range(len(op.results)), *[value.type for value in extra if op.name in LOOPS]]
        edit_op(op, [*range(len(op.operands)), *extra], results, retyped)


def _paths(store: Store | None) -> list[tuple[Name, ...]]:
    companions = store.companions.items() if store else ()
    return [(name, *rest) for name, companion in companions for rest in [(), *_paths(companion)]]
