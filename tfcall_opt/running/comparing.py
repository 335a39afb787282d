"""Holding a model to the answers of the original.

Where nothing orders two effects, TensorFlow may run either first. So both models run in two opposite orders,
and each answer of the result must be one that the original gives in some order.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from math import inf
from statistics import median_high
from typing import NamedTuple

from tfcall_opt.interpreter.state.base import Draws
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.interpreter.values import RequestError
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.running.differences import LOSSY_TOLERANCE, Distance, distance, is_inexact, tolerance_for
from tfcall_opt.running.interpreted import InterpretedModel
from tfcall_opt.running.models import Model, Tensors
from tfcall_opt.running.pairing import Pairing, UnlikeError, common_inputs, pairings
from tfcall_opt.running.recording import MOST_ROUNDS, SEED, Exchange, Outcome, Recording, has_nan

_PEAK_RANGE = 10
# A model that amplifies rounding may be off by a few times its own noise, up to so many default tolerances.
_NOISE_RANGE, _MOST_WIDENING = 4, 10


class Standard(NamedTuple):
    """What counts as the same."""

    # None for the default.
    tolerance: float | None = None
    # Numbers were changed on purpose, so a difference is a share of an output's norm.
    is_lossy: bool = False
    # Assertions were removed on purpose, so the result need not fail where the original does.
    drops_checks: bool = False


class Measurement(NamedTuple):
    signature: str
    output: str
    distance: Distance
    share: float
    is_inexact: bool
    # The request on which it was furthest off.
    label: str
    # How far rounding alone moves the original's, if that widens the tolerance.
    noise: float


class Comparison(NamedTuple):
    requests: int = 0
    # Of those, how many the original fails on.
    failures: int = 0
    tolerance: float = 0.0
    measurements: Sequence[Measurement] = ()
    # Empty if the two are the same. Otherwise it follows "the result differs: ".
    difference: str = ""
    notes: Sequence[Diagnostic] = ()


class Trial:
    """The original's answers, to which many results can be held. The first one fixes the requests."""

    def __init__(self, original: InterpretedModel, given: Mapping[str, Tensors], standard: Standard) -> None:
        self._original = original
        self._given = given
        self._standard = standard
        default = LOSSY_TOLERANCE if standard.is_lossy else tolerance_for(original.root)
        self._tolerance = default if standard.tolerance is None else standard.tolerance
        self._may_widen = standard.tolerance is None and not standard.is_lossy
        # By signature and output.
        self._noise: dict[tuple[str, str], float] = {}
        self._recording: Recording | None = None
        # For each order, the outcome of each exchange.
        self._expected: list[list[Outcome | None]] = []

    def judge(self, result: Model) -> Comparison:
        """Raises `OptError` if it cannot tell."""
        original = self._original
        try:
            names = pairings(original.interfaces, result.interfaces)
        except UnlikeError as error:
            # An original that cannot be run is no standard.
            if self._recording is None:
                Recording(original, original.interfaces, self._given)
            return Comparison(difference=str(error))
        recording = self._record(result, names)
        played = []
        for order in result.orders():
            draws = Draws(SEED, are_alike=True)
            played.append(self._play(result, names, order, draws))
            comparison = self._compare(self._expected, played)
            if comparison.difference and self._widen_for_rounding(comparison):
                comparison = self._compare(self._expected, played)
            if comparison.difference:
                self._refuse_to_judge(result, comparison)
                return comparison._replace(
                    notes=[*comparison.notes, *[_ORDER_NOTE] * (order is Order.BACKWARD)]
                )
            if (
                order is Order.FORWARD
                and result.is_interpreted
                and draws.unseeded != recording.draws.unseeded
            ):
                self._compare_own_draws(result, names)
        return comparison

    def _widen_for_rounding(self, comparison: Comparison) -> bool:
        """After a near miss, learn how far the original itself moves when its products round otherwise."""
        widest = _MOST_WIDENING * self._tolerance
        if not self._may_widen or max([each.share for each in comparison.measurements], default=inf) > widest:
            return False
        self._may_widen, state = False, self._original.state
        state.rounds_otherwise = True
        try:
            moved = self._play(self._original, None, Order.FORWARD, Draws(SEED, are_alike=True))
        finally:
            state.rounds_otherwise = False
        for each in self._compare(self._expected, [moved]).measurements:
            # More than that is a jump, as at a threshold, and no rounding.
            if each.is_inexact and self._tolerance / _NOISE_RANGE < each.share <= widest:
                self._noise[each.signature, each.output] = each.share
        return bool(self._noise)

    def _record(self, result: Model, names: Mapping[str, Pairing]) -> Recording:
        original = self._original
        if self._recording is None:
            interfaces = {
                key: common_inputs(original.interfaces[key], result.interfaces[pairing.signature], pairing)
                for key, pairing in names.items()
            }
            self._recording = Recording(original, interfaces, self._given)
            self._expected = [[exchange.outcome for exchange in self._recording.exchanges]]
            for order in original.orders()[1:]:
                self._expected.append(self._play(original, None, order, Draws(SEED, are_alike=True)))
        return self._recording

    @property
    def _exchanges(self) -> Sequence[Exchange]:
        return self._recording.exchanges if self._recording else ()

    def _play(
        self, model: Model, names: Mapping[str, Pairing] | None, order: Order, draws: Draws
    ) -> list[Outcome | None]:
        """By the original's names. None for a request that this model is spared."""
        assert self._recording is not None
        outcomes: list[Outcome | None] = []
        for exchange in self._exchanges:
            if exchange.is_first or isinstance(outcomes[-1], RequestError):
                model.restart(order, draws, MOST_ROUNDS + 2 * self._recording.most_rounds)
            try:
                is_spared = names is not None and self._is_spared(model, exchange)
                outcomes.append(None if is_spared else _call(model, names, exchange))
            except RequestError as error:
                outcomes.append(error.with_traceback(None))
        return outcomes

    def _is_spared(self, model: Model, exchange: Exchange) -> bool:
        """Another runtime has its own ways with bad operands and with NaN."""
        if isinstance(exchange.outcome, RequestError):
            return self._standard.drops_checks or not model.is_interpreted
        if model.is_interpreted or not exchange.is_made_up or not has_nan(exchange.outcome):
            return False
        answers = [other.outcome for other in self._exchanges if other.signature == exchange.signature]
        return any(isinstance(answer, dict) and not has_nan(answer) for answer in answers)

    def _compare(
        self, expected: Sequence[Sequence[Outcome | None]], played: Sequence[Sequence[Outcome | None]]
    ) -> Comparison:
        found: dict[tuple[str, str], list[tuple[Distance, str, bool]]] = {}
        sent: dict[int, bool] = {}
        for exchange, wanted, got in self._outcomes(expected, played):
            answers = [outcome for outcome in wanted if isinstance(outcome, dict)]
            failures = [outcome for outcome in wanted if isinstance(outcome, RequestError)]
            sent.setdefault(id(exchange.request), not answers)
            if isinstance(got, RequestError):
                if not failures:
                    return _failing(f"it fails on {exchange.label}, and the original does not", got)
            elif not answers:
                return _failing(f"it answers {exchange.label}, on which the original fails", failures[0])
            else:
                for name, array in got.items():
                    nearest = min([distance(array, answer[name]) for answer in answers], key=self._share)
                    entry = nearest, exchange.label, is_inexact(answers[0][name])
                    found.setdefault((exchange.signature, name), []).append(entry)
        measurements = [self._measure(*key, entries) for key, entries in found.items()]
        if not measurements:
            raise OptError("the original has no output to compare")
        comparison = Comparison(len(sent), sum(sent.values()), self._tolerance, measurements)
        return comparison._replace(difference=self._worst_excess(measurements))

    def _outcomes(
        self, expected: Sequence[Sequence[Outcome | None]], played: Sequence[Sequence[Outcome | None]]
    ) -> Iterator[tuple[Exchange, list[Outcome | None], Outcome]]:
        for outcomes in played:
            for exchange, got, *wanted in zip(self._exchanges, outcomes, *expected, strict=True):
                if got is not None:
                    yield exchange, wanted, got

    def _share(self, found: Distance) -> float:
        return found.share(of_norm=self._standard.is_lossy)

    def _measure(self, signature: str, name: str, entries: list[tuple[Distance, str, bool]]) -> Measurement:
        """An answer that happens to be near zero is held to the size of the others."""
        least_peak = median_high([found.peak for found, _, _ in entries]) / _PEAK_RANGE
        scaled = [
            (found._replace(peak=max(found.peak, least_peak)), label, inexact)
            for found, label, inexact in entries
        ]
        worst, label, inexact = max(scaled, key=lambda entry: self._share(entry[0]))
        if self._standard.is_lossy:
            worst = reduce(Distance.joined, [found for found, _, _ in entries])
        noise = self._noise.get((signature, name), 0.0)
        return Measurement(signature, name, worst, self._share(worst), inexact, label, noise)

    def _worst_excess(self, measurements: Sequence[Measurement]) -> str:
        """After a lossy pass a class or a token may flip, so those are judged only if there are no floats."""
        is_lossy = self._standard.is_lossy
        has_floats = any(each.is_inexact for each in measurements)
        for each in sorted(measurements, key=lambda each: -each.share):
            found, whose = each.distance, f" of '{each.signature}'" * (len(self._original.interfaces) > 1)
            if found.mismatch:
                excess = found.mismatch
            elif not each.is_inexact:
                allowed = (1 if has_floats else self._tolerance) if is_lossy else 0
                excess = f"differs in {found.unequal} of {found.size} elements" * (each.share > allowed)
            else:
                whole = "norm" if is_lossy else "largest value"
                allowed = min(_NOISE_RANGE * each.noise, _MOST_WIDENING * self._tolerance) or self._tolerance
                excess = (
                    f"is off by up to {found.largest:.3g}, which is {each.share:.2g} of its {whole},"
                    f" where {allowed:.3g} is allowed,"
                ) * (each.share > allowed)
            if excess:
                return f"the output '{each.output}'{whose} {excess} on {each.label}"
        return ""

    def _refuse_to_judge(self, result: Model, comparison: Comparison) -> None:
        """Raises where a difference proves nothing."""
        assert self._recording is not None
        draws, notes = self._recording.draws, [Diagnostic("note", comparison.difference), *comparison.notes]
        has_values = not any(each.distance.mismatch for each in comparison.measurements)
        if (
            not result.is_interpreted
            and (draws.seeded or draws.unseeded)
            and comparison.measurements
            and has_values
        ):
            raise OptError(f"it draws random numbers, and {result.runtime} draws others", notes=notes)
        if self._compare(self._expected[:1], self._expected).difference:
            raise OptError(
                "the original's answer depends on an order that its graph leaves open", notes=notes
            )

    def _compare_own_draws(self, result: Model, names: Mapping[str, Pairing]) -> None:
        """While all random ops draw alike, nothing shows that two were merged."""
        expected = self._play(self._original, None, Order.FORWARD, Draws(SEED))
        if self._compare([expected], [self._play(result, names, Order.FORWARD, Draws(SEED))]).difference:
            raise OptError("the two run different numbers of random ops, which cannot be made to draw alike")


_ORDER_NOTE = Diagnostic(
    "note", "that is so in one of the orders that its graph allows: it lacks a control edge"
)


def _failing(difference: str, error: RequestError) -> Comparison:
    found = error.diagnostic
    return Comparison(difference=difference, notes=[Diagnostic("note", found.message, found.location)])


def _call(model: Model, names: Mapping[str, Pairing] | None, exchange: Exchange) -> Tensors:
    if names is None:
        return model.call(exchange.signature, exchange.request)
    signature, inputs, outputs = names[exchange.signature]
    request = {twin: exchange.request[name] for name, twin in inputs.items()}
    answer = model.call(signature, {**model.interfaces[signature].defaults, **request})
    return {name: answer[twin] for name, twin in outputs.items()}
