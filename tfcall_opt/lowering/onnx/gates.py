"""Recognizing the cell of an LSTM, a GRU or a plain recurrent layer in the body of a loop.

Programs arrange a cell's products in many ways, so each gate is worked out as a sum of products with weights.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy

from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.onnx.loops import Carried, is_inside
from tfcall_opt.lowering.onnx.operators import Onnx, made_by
from tfcall_opt.rewrite.expressions import CannotError, need, need_constant
from tfcall_opt.rewrite.match import ANY, Form, constant

# For each value, the matrix that it is multiplied with. Under None, the vector that is added.
Terms = dict[Value | None, Value]
_MOST_DEPTH = 16

_MEMORY = Form(
    lambda tf, old, forget, first, second: tf["Add AddV2"](tf.Mul(old, forget), tf.Mul(first, second))
)
_OUTPUT = Form(lambda tf, gate, squashed: tf.Mul(gate, squashed))
_BLEND = Form(
    lambda tf, old, update, candidate: tf["Add AddV2"](
        tf.Mul(old, update), tf.Mul(tf.Sub(1, update), candidate)
    )
)
_RESET_AFTER = Form(lambda tf, plain, reset, recurrent: tf["Add AddV2"](plain, tf.Mul(reset, recurrent)))
_HARD_SIGMOID = Form(
    lambda tf, x, slope, shift: (
        tf.Maximum(tf.Minimum(line := tf["Add AddV2"](tf.Mul(x, constant(slope)), constant(shift)), 1), 0)
        | tf.Relu(tf.Minimum(line, 1))
        | tf.ClipByValue(line, 0, 1)
        | tf.RealDiv(tf.Relu6(tf["Add AddV2"](x, 3)), 6)
    )
)
# What is left of dropout.
_TIMES_ONES = Form(lambda tf, x, ones: tf.Mul(x, ones & (tf.OnesLike(...) | tf.Fill(ANY, 1))))


class Activation(NamedTuple):
    name: str
    parameters: tuple[float, ...] = ()


class Mask(NamedTuple):
    """In some rows, a step leaves the state as it is."""

    test: Value
    is_active_if_true: bool


class State(NamedTuple):
    carried: Carried
    # What the cell computes for it, before any mask.
    new: Value
    mask: Mask | None


class Cell(NamedTuple):
    operator: str
    x: Value
    states: Sequence[State]  # the output first
    # For each gate, in ONNX's order: the weights of the input and of the output, and the bias of each.
    gates: Sequence[Sequence[Value]]
    attributes: dict[str, Any]


def choices(op: Operation | None) -> Iterator[tuple[Mask, Value, Value]]:
    """Both ways to read a choice between whole rows: the mask, what active rows take, and what others do."""
    if op and op.name in ("tf.Select", "tf.SelectV2"):
        test, first, second = op.operands
        shape = test.type.shape or ()
        if (len(shape) == 1) if op.name == "tf.Select" else shape[1:] == (1,):
            yield from [(Mask(test, True), first, second), (Mask(test, False), second, first)]


def state_of(carried: Carried) -> State:
    for mask, new, old in choices(carried.following.op):
        if old is carried.argument:
            return State(carried, new, mask)
    return State(carried, carried.following, None)


def _width(x: Value) -> int:
    shape = need(x.type.shape, "")
    return need(shape[1] if len(shape) == 2 else None, "")


class Gates:
    """Makes the ops that cut and add weights, before the loop."""

    def __init__(self, onnx: Onnx, loop: Operation) -> None:
        self._onnx = onnx
        self._loop = loop

    def cell_of(self, output: State, states: Sequence[State]) -> Cell | None:
        if output.new.type.dtype_name() not in ("float16", "float32"):
            return None
        for recognize in (self._lstm, self._gru, self._plain):
            try:
                if cell := recognize(output, states):
                    return cell
            except CannotError:
                continue
        return None

    def _lstm(self, output: State, states: Sequence[State]) -> Cell | None:
        for last in _OUTPUT.matches(output.new):
            for memory in [state for state in states if state.new is _activated(last.squashed)[1]]:
                for found in _MEMORY.matches(memory.new):
                    gates = [found.first, last.gate, found.forget]
                    is_whole = found.old is memory.carried.argument and memory.mask == output.mask
                    if is_whole and len({*map(_activation, gates)}) == 1:
                        names = [*map(_activation, (last.gate, found.second, last.squashed))]
                        terms = [*map(self._before_activation, (*gates, found.second))]
                        return self._cell("LSTM", [output, memory], terms, names)
        return None

    def _gru(self, output: State, states: Sequence[State]) -> Cell | None:
        old = output.carried.argument
        found = next((each for each in _BLEND.matches(output.new) if each.old is old), None)
        if found is None:
            return None
        names, update = (
            [*map(_activation, (found.update, found.candidate))],
            self._before_activation(found.update),
        )
        for after in _RESET_AFTER.matches(need(_activated(found.candidate)[1], "")):
            if _activation(after.reset) == names[0]:
                plain, recurrent = self._terms(after.plain), self._terms(after.recurrent)
                need(old not in plain and {*recurrent} - {None} == {old}, "")
                terms = [update, self._before_activation(after.reset), {**plain, old: recurrent[old]}]
                return self._cell(
                    "GRU", [output], terms, names, recurrent.get(None), linear_before_reset=True
                )
        candidate = self._before_activation(found.candidate)
        for source in filter(None, candidate):
            for before in _OUTPUT.matches(source):
                if (
                    _bare(before.squashed) is old
                    and old not in candidate
                    and _activation(before.gate) == names[0]
                ):
                    candidate[old] = candidate.pop(source)
                    return self._cell(
                        "GRU", [output], [update, self._before_activation(before.gate), candidate], names
                    )
        return None

    def _plain(self, output: State, states: Sequence[State]) -> Cell:
        return self._cell("RNN", [output], [self._before_activation(output.new)], [_activation(output.new)])

    def _cell(
        self,
        operator: str,
        states: Sequence[State],
        gates: Sequence[Terms],
        activations: Sequence[Activation],
        last_bias: Value | None = None,
        **attributes: Any,
    ) -> Cell:
        old, width = states[0].carried.argument, _width(states[0].new)
        inputs = [source for source in gates[0] if source and source is not old]
        need(len(inputs) == 1 and all({*gate} - {None} == {*inputs, old} for gate in gates), "")
        need(all(_width(gate[old]) == _width(gate[inputs[0]]) == width for gate in gates), "")
        zeros = self._onnx.like(numpy.zeros(width), old)
        rows = [[gate[inputs[0]], gate[old], gate.get(None, zeros), zeros] for gate in gates]
        rows[-1][-1] = last_bias or zeros
        stated = {"hidden_size": width, "activations": [each.name for each in activations], **attributes}
        if parameters := [each.parameters for each in activations if each.parameters]:
            stated["activation_alpha"], stated["activation_beta"] = map(list, zip(*parameters, strict=True))
        return Cell(operator, inputs[0], states, rows, stated)

    def _before_activation(self, gate: Value) -> Terms:
        """Several gates may share one activation, and be cut from it."""
        if total := _activated(gate)[1]:
            return self._terms(total)
        whole, start = self._columns(gate, need(made_by(gate, "tf.Split"), ""))
        return self._cut(self._before_activation(whole), start, _width(gate))

    def _cut(self, terms: Terms, start: int, count: int) -> Terms:
        return {
            source: self._onnx.Slice(each, [start], [start + count], [-1]) for source, each in terms.items()
        }

    def _terms(self, x: Value, depth: int = 0) -> Terms:
        op = need(x.op if depth < _MOST_DEPTH else None, "")
        if op.name == "tf.MatMul":
            return self._product(op)
        if op.name in ("tf.Add", "tf.AddV2", "tf.AddN", "tf.BiasAdd"):
            total: Terms = {}
            for part in op.operands:
                for source, weights in self._summand(part, _width(x), depth).items():
                    total[source] = self._onnx.Add(total[source], weights) if source in total else weights
            return total
        whole, start = self._columns(x, op)
        return self._cut(self._terms(whole, depth + 1), start, _width(x))

    def _summand(self, x: Value, width: int, depth: int) -> Terms:
        if is_inside(x, self._loop):
            need(_width(x) == width, "")
            return self._terms(x, depth + 1)
        if x.type.shape == (width,):
            return {None: x}
        array = need(x.constant() if x.type.shape in ((), (1,), (1, width)) else None, "")
        return {None: self._onnx.constant(numpy.broadcast_to(array.reshape(-1), width))}

    def _product(self, op: Operation) -> Terms:
        x, weights = op.operands
        need(not is_inside(weights, self._loop) and not op.attribute("transpose_a"), "")
        weights = self._onnx.transposed(weights, [1, 0]) if op.attribute("transpose_b") else weights
        joined = made_by(x, "tf.ConcatV2")
        if joined is None or self._onnx.integers(joined.operands[-1]) not in ([1], [-1]):
            return {_bare(x): weights}
        terms, start = Terms(), 0
        for part in joined.operands[:-1]:
            need(part not in terms, "")
            terms[part] = self._onnx.Slice(weights, [start], [start := start + _width(part)], [0])
        return terms

    def _columns(self, x: Value, op: Operation) -> tuple[Value, int]:
        """The matrix that `x` is some columns of, and the first of them."""
        numbers = [*map(self._onnx.integers, op.operands)]
        if op.name in ("tf.Split", "tf.SplitV"):
            whole, axis = (1, 0) if op.name == "tf.Split" else (0, 2)
            need(numbers[axis] in ([1], [-1]), "")
            return op.operands[whole], sum(map(_width, op.results[: x.index]))
        need(op.name == "tf.StridedSlice" and numbers[3] == [1, 1], "")
        need(not op.attribute("new_axis_mask") and not op.attribute("shrink_axis_mask"), "")
        starts, ends, gap = (op.attribute(f"{name}_mask") for name in ("begin", "end", "ellipsis"))
        need(gap == 1 or (not gap and starts & ends & 1 == 1), "")
        return op.operands[0], 0 if starts & 2 else max(
            need(numbers[1], "")[1], -_width(op.operands[0])
        ) % _width(op.operands[0])


def _bare(x: Value) -> Value:
    found = _TIMES_ONES.match(x)
    return found.x if found and found.x.type is x.type else x


def _activated(x: Value) -> tuple[Activation, Value | None]:
    """The function that gives it, and of what."""
    if not (found := _HARD_SIGMOID.match(x)):
        op = made_by(x, "tf.Sigmoid", "tf.Tanh", "tf.Relu", "tf.Softsign")
        return (Activation(op.name.removeprefix("tf.")), op.operands[0]) if op else (Activation(""), None)
    if found.slope is None:
        return Activation("HardSigmoid", (1 / 6, 0.5)), found.x
    numbers = [need_constant(each, "") for each in (found.slope, found.shift)]
    need(all(number.ndim == 0 for number in numbers), "")
    return Activation("HardSigmoid", (*map(float, numbers),)), found.x


def _activation(x: Value) -> Activation:
    cut = made_by(x, "tf.Split")
    return _activated(cut.operands[1] if cut else x)[0]
