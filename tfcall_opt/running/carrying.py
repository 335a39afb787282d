"""A model whose variables became inputs and outputs, called as if it still held them."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.interpreter.state.base import Draws
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.findings import CarriedVariable
from tfcall_opt.running.models import Model, Tensors


class CarryingModel(Model):
    def __init__(self, model: Model, carried: Sequence[CarriedVariable]) -> None:
        self._model = model
        self.runtime, self.is_graph = model.runtime, model.is_graph
        self.is_interpreted = model.is_interpreted
        # A file with one signature may have no key for it.
        is_single = len(model.interfaces) == 1
        self._carried = {
            key: [each for each in carried if is_single or each.signature == key] for key in model.interfaces
        }
        self._firsts: Tensors = {}
        for each in carried:
            if each.first is not None and (array := each.first.array()) is not None:
                self._firsts[each.name] = array
            elif each.input:
                raise OptError(f"the model holds no first value for the variable '{each.name}'")
        self._values = dict(self._firsts)
        self.interfaces = {}
        for key, interface in model.interfaces.items():
            taken = {each.input for each in self._carried[key]}
            given = {each.output for each in self._carried[key]}
            self.interfaces[key] = interface._replace(
                inputs={name: type for name, type in interface.inputs.items() if name not in taken},
                outputs=[name for name in interface.outputs if name not in given],
                defaults={name: value for name, value in interface.defaults.items() if name not in taken},
            )

    def call(self, signature: str, request: Tensors) -> Tensors:
        carried = self._carried[signature]
        held = {each.input: self._values[each.name] for each in carried if each.input}
        answer = dict(self._model.call(signature, {**request, **held}))
        self._values |= {each.name: answer.pop(each.output) for each in carried if each.output}
        return answer

    def orders(self) -> Sequence[Order]:
        return self._model.orders()

    def restart(self, order: Order, draws: Draws, most_rounds: int | None) -> None:
        self._model.restart(order, draws, most_rounds)
        self._values = dict(self._firsts)
