"""Calling the functions of a module, which is left as it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.interpreter.callers import Manner
from tfcall_opt.interpreter.functions import Body
from tfcall_opt.interpreter.planning import Planner
from tfcall_opt.interpreter.state.base import State
from tfcall_opt.interpreter.tasks import Order, Step, Task, Work, fulfil, kept, read_through, values_of
from tfcall_opt.interpreter.values import DEAD, RequestError, Variable, boxed
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.symbols import symbol_name


class Machine:
    """Plans of some functions. Making one raises an error that lists all the ops that cannot be run."""

    def __init__(
        self,
        functions: Sequence[Operation],
        initializers: Sequence[Operation],
        context: Context,
        state: State,
        order: Order,
    ) -> None:
        self._initializers = initializers
        self._context = context
        self._state = state
        self._order = order
        planner = Planner(context, state, order)
        self._bodies = {f: planner.body(f.regions[0], Manner()) for f in functions}
        planner.plan_pending()
        self.changes_state = planner.changes_state
        self.decides = planner.decides
        self._bodies |= {f: planner.body(f.regions[0], Manner()) for f in initializers}
        planner.finish()

    def initialize(self) -> None:
        if not self._state.is_initialized:
            for function in self._initializers:
                self.call(function, ())
            self._state.is_initialized = True

    def call(self, function: Operation, fed: Sequence[Any]) -> list[Any]:
        """`fed` has a value for each argument that is not bound to an asset or a global tensor."""
        given, bound = iter(fed), bindings_of(function, self._context.symbols)
        arguments = [self._bound(bound[a]) if a in bound else next(given) for a in function.body.arguments]
        step = Step(function, 0, 1)
        step.behaviour = lambda task, _: self._run(self._bodies[function], arguments, task)
        promise = Task(step, (), (), self._state.scopes.setdefault(None, {})), 0
        with numpy.errstate(all="ignore"):
            fulfil([promise], self._order)
        results: list[Any] = values_of([promise])[0]
        for index, value in enumerate(results):
            if value is DEAD:
                raise RequestError(f"result #{index} lies in a branch that was not taken", function.location)
        return results

    def _run(self, body: Body, arguments: Sequence[Any], task: Task) -> Work:
        outputs = yield from body.start([*map(kept, arguments)], {}, task.scope)
        yield outputs[::-1] if self._order is Order.BACKWARD else outputs
        return [[*map(read_through, values_of(outputs[:-1]))]]

    def _bound(self, symbol: Operation) -> Any:
        if symbol.info is ASSET:
            return boxed(self._state.assets.path(symbol))
        if symbol not in self._state.shared:
            value = symbol.get("value", ElementsAttr)
            self._state.shared[symbol] = Variable(symbol_name(symbol) or "", value and value.array())
        return self._state.shared[symbol]
