"""Sending requests to the original, and keeping its answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy

from tfcall_opt.interpreter.state.base import Draws
from tfcall_opt.interpreter.state.tables import string_keys
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.interpreter.values import FailedAssertionError, RequestError, RoundsError
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.running import samples
from tfcall_opt.running.differences import is_inexact
from tfcall_opt.running.interpreted import InterpretedModel
from tfcall_opt.running.models import Interface, Tensors
from tfcall_opt.running.requests import described, fitted

Outcome = Tensors | RequestError
SEED = 1
# A made-up request may well start a loop that never ends.
MOST_ROUNDS = 10_000
_MOST_ENDLESS = 3
_SETS_OF_SIZES = 2


class Exchange(NamedTuple):
    signature: str
    request: Tensors
    # As in "on ...".
    label: str
    outcome: Outcome
    # The model was loaded anew before it: a call that fails may leave any part of its writes done.
    is_first: bool
    is_made_up: bool


def has_nan(answer: Tensors) -> bool:
    return any(is_inexact(array) and numpy.isnan(array).any() for array in answer.values())


def _is_blank(answer: Tensors) -> bool:
    """Any model that is wrong in its numbers would give the same."""
    return bool(answer) and all(
        not a.size or (is_inexact(a) and numpy.isnan(a).all()) for a in answer.values()
    )


class Recording:
    """`given` has the user's requests by file. A signature that none of them fits gets made-up ones."""

    def __init__(
        self, model: InterpretedModel, interfaces: Mapping[str, Interface], given: Mapping[str, Tensors]
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.draws = Draws(SEED, are_alike=True)
        self.most_rounds = 0
        self._model = model
        self._is_fresh = True
        self._seeds = count()
        self._endless = 0
        self._failures: list[Diagnostic] = []
        requests = _sorted_out(given, interfaces)
        model.restart(Order.FORWARD, self.draws, None)
        model.initialize()
        self._words = string_keys(model.state)
        for key, interface in interfaces.items():
            self._failures.clear()
            for path, request in requests[key].items():
                self._send(key, model.completed(key, request), path, is_made_up=False)
            if not requests[key]:
                self._make_up(key, interface)
            self._demand_answer(key, has_own=bool(requests[key]))
        # What a later request or signature writes, an earlier one may read.
        if len(model.orders()) > 1:
            answered = {id(each.request): each for key in interfaces for each in self._answered(key)}
            for again in [*answered.values()] * (len(answered) > 1):
                self._send(again.signature, again.request, again.label, is_made_up=again.is_made_up, times=1)

    def _answered(self, key: str) -> list[Exchange]:
        own = [exchange for exchange in self.exchanges if exchange.signature == key]
        return [each for each in own if isinstance(each.outcome, dict) and not _is_blank(each.outcome)]

    def _make_up(self, key: str, interface: Interface) -> None:
        """A model that decides gets every kind of values. For any other, one that suits it is enough."""
        inputs, shapes, answered = interface.inputs, set[object](), 0
        is_fixed = all(type.sizes is not None for type in inputs.values())
        for sizes in samples.SIZES:
            shape = tuple(map(sizes.shape, inputs.values()))
            if (shape in shapes and not (is_fixed and answered)) or not all(
                map(sizes.are_modest, inputs.values())
            ):
                continue
            shapes.add(shape)
            start, is_answered, wants_all = len(self.exchanges), False, not answered and self._model.decides()
            rotated = samples.VALUES[answered:] + samples.VALUES[:answered]
            for values in samples.values_for_decisions(inputs) if wants_all else rotated:
                request = samples.made_up(inputs, sizes, values, self._words, next(self._seeds))
                is_answered |= self._send(key, request, _label(request), is_made_up=True)
                if self._endless >= _MOST_ENDLESS or not inputs:
                    return
                if is_answered and not wants_all:
                    break
            if not is_fixed:
                self._drop_misfits(start)
            answered += is_answered
            if answered == _SETS_OF_SIZES:
                return

    def _drop_misfits(self, start: int) -> None:
        """Sizes that no values get past were a wrong guess, and a pass may remove the op that showed it."""
        tried = self.exchanges[start:]
        if all(isinstance(each.outcome, RequestError) for each in tried):
            self.exchanges[start:] = [e for e in tried if isinstance(e.outcome, FailedAssertionError)]

    def _send(self, key: str, request: Tensors, label: str, *, is_made_up: bool, times: int = 2) -> bool:
        """Returns whether the answer is a good one to compare."""
        model = self._model
        for time in range(times):
            model.state.most_rounds = MOST_ROUNDS if is_made_up else None
            try:
                outcome: Outcome = model.call(key, request)
            except RequestError as error:
                outcome = error.with_traceback(None)
                self._failures.append(error.diagnostic)
            if isinstance(outcome, RoundsError):
                self._endless += 1
            else:
                self.most_rounds = max(self.most_rounds, model.state.rounds)
                self.exchanges.append(Exchange(key, request, label, outcome, self._is_fresh, is_made_up))
            self._is_fresh = isinstance(outcome, RequestError)
            if isinstance(outcome, RequestError):
                model.restart(Order.FORWARD, self.draws, None)
                return bool(time)
        return isinstance(outcome, dict) and not has_nan(outcome) and not _is_blank(outcome)

    def _demand_answer(self, key: str, *, has_own: bool) -> None:
        if self._answered(key):
            return
        whose = (
            f"the signature '{key}' of the original" if len(self._model.interfaces) > 1 else "the original"
        )
        kind = "that was given" if has_own else "that was made up; give one with --check-with"
        # One that fails alike on many requests says more than one that fails on a wrong guess of sizes.
        counts = Counter([found.message for found in self._failures])
        found = max(self._failures, key=lambda found: counts[found.message], default=None)
        notes = [Diagnostic("note", found.message, found.location)] if found else []
        raise OptError(f"{whose} fails, or gives no numbers, on every request {kind}", notes=notes)


def _sorted_out(
    given: Mapping[str, Tensors], interfaces: Mapping[str, Interface]
) -> dict[str, dict[str, Tensors]]:
    """Each request goes to every signature that it fits, and must fit one."""
    requests: dict[str, dict[str, Tensors]] = {key: {} for key in interfaces}
    for path, request in given.items():
        errors: list[Diagnostic] = []
        for key, interface in interfaces.items():
            try:
                requests[key][path] = fitted(request, interface)
            except OptError as error:
                errors.append(error.diagnostic)
        if len(errors) == len(interfaces):
            raise OptError(f"{path}: {errors[0].message}", notes=errors[0].notes)
    return requests


def _label(request: Tensors) -> str:
    parts: Sequence[str] = [
        f"{name} = {array.item():.3g}"
        if array.dtype.kind == "f" and not array.ndim
        else f"{name} = {array.item()!r}"
        if not array.ndim
        else f"{name} as {described(array.dtype, array.shape)}"
        for name, array in request.items()
    ]
    return f"a request with {', '.join(parts)}" if parts else "a request without inputs"
