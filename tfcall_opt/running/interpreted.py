"""A module as a model, with the interpreter as its runtime."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from functools import cached_property

import numpy

from tfcall_opt.dialects.tf import signatures
from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE, ENTRY, TABLE_INITIALIZER, Ends, keys_of
from tfcall_opt.dialects.tf.types import without_reference
from tfcall_opt.dialects.upstream.func.ops import argument_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.interpreter.machine import Machine
from tfcall_opt.interpreter.state.base import Draws, State
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.running.assets import ModelAssets
from tfcall_opt.running.models import Interface, Model, Tensors
from tfcall_opt.running.requests import fitted
from tfcall_opt.transforms.ends.values import array_for


class InterpretedModel(Model):
    runtime = "the interpreter"
    is_interpreted = True

    def __init__(
        self, root: Operation, context: Context, choice: ModelChoice, state: State | None = None
    ) -> None:
        self.root = root
        self.state = state or State(ModelAssets(root), Draws(int.from_bytes(os.urandom(8))))
        self._context = context
        self._choice = choice
        self._order = Order.FORWARD
        self._fixed: Mapping[str, object] = {}
        self._last: tuple[object, Tensors, Tensors] | None = None
        self._machines: dict[Order, Machine] = {}
        exported = signatures.signatures_of(root) if root.info.is_symbol_table else {}
        if not exported:
            raise OptError("this module has no public function, so there is nothing to run", root.location)
        self._initializers = signatures.initializers_of(root, context.symbols)
        self._functions = {key: [function] for key, function in exported.items()}
        outputs = [name for function in exported.values() for name in keys_of(function).outputs]
        are_nodes = len({*outputs}) == len(outputs) and all(ENTRY in f.attrs for f in exported.values())
        self.is_graph = SEMANTICS not in root.attrs and are_nodes
        if self.is_graph:
            self._join_parts([*exported.values()])

    def _join_parts(self, parts: Sequence[Operation]) -> None:
        """A GraphDef is one signature, though it may be read as several functions."""
        targets = {function: {*Ends.of(function).control_outputs} for function in parts}
        asked = {*self._choice.outputs} - {TABLE_INITIALIZER}
        wanted = [f for f in parts if keys_of(f).outputs or targets[f] & asked]
        self._initializers = [f for f in parts if TABLE_INITIALIZER in targets[f] and f not in wanted]
        self._functions = {DEFAULT_SIGNATURE: wanted}

    @cached_property
    def interfaces(self) -> Mapping[str, Interface]:  # type: ignore[override]
        return {key: _interface(functions, self._fixed) for key, functions in self._functions.items()}

    def fix_inputs(self, values: Mapping[str, object]) -> None:
        """From now on every call feeds these, and no request has them."""
        self._fixed = values
        vars(self).pop("interfaces", None)

    def keep_one(self, signature: str | None = None) -> str:
        """Forget all signatures but this one, or else the one that was chosen in reading. Returns its key."""
        chosen = self._choice.signatures
        wanted = [signature] if signature else () if DEFAULT_SIGNATURE in chosen else chosen
        [key] = signatures.choose_signatures([*self._functions], wanted, True, self.root.location)
        self._functions = {key: self._functions[key]}
        vars(self).pop("interfaces", None)
        return key

    def answer(self, request: Mapping[str, object], signature: str | None) -> Tensors:
        """For a user: the request is checked, and the answer is theirs to change."""
        key = self.keep_one(signature)
        self._machine()
        answer = self.call(key, self.completed(key, fitted(request, self.interfaces[key])))
        spellings = {name.removesuffix(":0"): name for name in self._choice.outputs}
        return {spellings.get(name, name): value.copy() for name, value in answer.items()}

    def completed(self, signature: str, request: Tensors) -> Tensors:
        """With each input that it leaves out, and whose default is a function of the others."""
        given = {**request}

        def fed(function: Operation, index: int) -> Array:
            argument, key = signatures.fed_arguments(function)[index], keys_of(function).inputs[index]
            if key in self._fixed:
                return array_for(self._fixed[key], argument.type)
            if key not in given:
                attrs = argument_attributes(function)[argument.index]
                default = self._context.symbols.resolve(function, attrs.symbols[0])
                if default is None:
                    raise function.error(f"names no function for the default of '{key}'")
                names = Ends.of(function).inputs
                needed = [fed(function, names.index(name)) for name in Ends.of(default).inputs]
                self.initialize()
                [given[key]] = Machine([default], (), self._context, self.state, self._order).call(
                    default, needed
                )
            return given[key]

        for function in self._functions[signature]:
            for index in range(len(signatures.fed_arguments(function))):
                fed(function, index)
        return given

    def call(self, signature: str, request: Tensors) -> Tensors:
        """A model that neither writes nor draws is not run again on the arrays that it has just answered."""
        key, draws = (signature, *[(name, id(array)) for name, array in request.items()]), self.state.draws
        if self._last is not None and self._last[0] == key:
            return self._last[2]
        drawn = draws.seeded + draws.unseeded
        answer = self._computed(signature, request)
        is_pure = not self._machine().changes_state and drawn == draws.seeded + draws.unseeded
        # The request is held so that no other array gets the same id.
        self._last = (key, request, answer) if is_pure else None
        return answer

    def _computed(self, signature: str, request: Tensors) -> Tensors:
        machine = self._machine()
        answer: Tensors = {}
        machine.initialize()
        self.state.rounds = 0
        for function in self._functions[signature]:
            keys = keys_of(function)
            fed = [
                array_for(self._fixed[key], argument.type) if key in self._fixed else request[key]
                for key, argument in zip(keys.inputs, signatures.fed_arguments(function), strict=True)
            ]
            results = machine.call(function, fed)
            answer |= dict(zip(keys.outputs, results, strict=True))
        return answer

    def initialize(self) -> None:
        self._machine().initialize()

    def decides(self) -> bool:
        """Whether it has a branch, a loop or an assertion."""
        return self._machine().decides

    def orders(self) -> Sequence[Order]:
        return [*Order] if self._machine().changes_state else [Order.FORWARD]

    def restart(self, order: Order, draws: Draws, most_rounds: int | None) -> None:
        self._order, self._last = order, None
        self.state.reset(draws)
        self.state.most_rounds = most_rounds

    def _machine(self) -> Machine:
        if self._order not in self._machines:
            functions = [function for functions in self._functions.values() for function in functions]
            machine = Machine(functions, self._initializers, self._context, self.state, self._order)
            self._machines[self._order] = machine
        return self._machines[self._order]


def _interface(functions: Sequence[Operation], fixed: Container[str]) -> Interface:
    inputs: dict[str, TensorType] = {}
    defaults: dict[str, Array] = {}
    outputs: list[str] = []
    computed: list[str] = []
    for function in functions:
        keys, all_attrs = keys_of(function), argument_attributes(function)
        for key, argument in zip(keys.inputs, signatures.fed_arguments(function), strict=True):
            if key in fixed:
                continue
            inputs[key] = _tensor_type(argument, f"the input '{key}'", function)
            attrs = all_attrs[argument.index]
            default = attrs.get(conventions.SIGNATURE_DEFAULT) or attrs.get(conventions.DEFAULT)
            computed += [key] * (conventions.COMPUTED_DEFAULT in attrs)
            if isinstance(default, ElementsAttr):
                defaults[key] = numpy.asarray(default.array())
        for key, value in zip(keys.outputs, function.regions[0].blocks[-1].terminator.operands, strict=False):
            _tensor_type(value, f"the output '{key}'", function)
        outputs += keys.outputs
    targets = [name for f in functions for name in signatures.stated_ends(f, keys_of(f)).control_outputs]
    return Interface(inputs, outputs, defaults, targets, computed)


def _tensor_type(value: Value, role: str, function: Operation) -> TensorType:
    element = without_reference(element_of(value.type))
    if not element.dtype_name():
        raise OptError(f"{role} is of type {value.type}, which no array can hold", function.location)
    return TensorType(value.type.shape if isinstance(value.type, TensorType) else (), element)
