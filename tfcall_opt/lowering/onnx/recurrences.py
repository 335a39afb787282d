"""Taking the cells out of loops, as `LSTM`, `GRU` and `RNN`, and joining a layer's two directions.

What a loop still needs of a cell, it reads from the layer's output. Usually nothing is left of the loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.dialects.onnx.ops import RECURRENT, is_given, operator_of
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.shapes.lattice import refined
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import Type
from tfcall_opt.lowering.onnx.extents import positions, reshaped, size, vector
from tfcall_opt.lowering.onnx.gates import Cell, Gates, Mask, State, choices, state_of
from tfcall_opt.lowering.onnx.loops import carried_by, counts_rounds, is_inside, stacked_by
from tfcall_opt.lowering.onnx.operators import Onnx, Settings, made_by
from tfcall_opt.lowering.onnx.subgraphs import chosen
from tfcall_opt.rewrite.expressions import CannotError, need
from tfcall_opt.rewrite.match import is_filled_with

_USUAL_ACTIVATIONS = {"LSTM": ["Sigmoid", "Tanh", "Tanh"], "GRU": ["Sigmoid", "Tanh"], "RNN": ["Tanh"]}


class _Steps(NamedTuple):
    """A value of the body in all rounds, for the rows that a mask leaves active."""

    rows: Value
    mask: Mask | None = None
    last: Value | None = None
    # Whether `last` is zeros if there is no round.
    starts_at_zero: bool = False


class _Activity(NamedTuple):
    lengths: Value  # of each row of the batch, as int64
    is_active: Value  # by round and row
    has_holes: bool


def fuse_cells(loop: Operation, settings: Settings) -> None:
    """This leaves unused ops before the loop."""
    if not is_given(loop.operands[1]) and is_given(loop.operands[0]):
        _Fusion(loop, settings).run()


def _is_zero(x: Value) -> bool:
    if spread := made_by(x, "onnx.ConstantOfShape"):
        return not spread.attribute("value").any()
    fill = made_by(x, "tf.Fill", "tf.BroadcastTo")
    source = fill.operands[fill.name == "tf.Fill"] if fill else x
    return bool(made_by(x, "tf.ZerosLike")) or is_filled_with(source, 0)


class _Fusion:
    def __init__(self, loop: Operation, settings: Settings) -> None:
        self._loop = loop
        self._onnx = Onnx.at(loop, settings)
        self._rounds = loop.operands[0]
        self._steps: dict[Value, _Steps] = {}

    def run(self) -> None:
        """A cell may read the one before it."""
        states, gates = [*map(state_of, carried_by(self._loop))], Gates(self._onnx, self._loop)
        order = {op: at for at, op in enumerate(self._loop.body)}
        for state in sorted(states, key=lambda state: order.get(state.new.op or self._loop, 0)):
            try:
                if cell := gates.cell_of(state, states):
                    self._fuse(cell, states)
            except CannotError:
                continue
        self._hand_over()

    def _hand_over(self) -> None:
        whole = {value: steps for value, steps in self._steps.items() if steps.mask is None}
        for item, result in stacked_by(self._loop):
            if item in whole:
                _replace(result, whole[item].rows)
        for first, argument, following, result in carried_by(self._loop):
            if following in whole and not argument.uses and result.uses:
                _replace(result, self._final(whole[following], first, result.type))
        for value, steps in whole.items():
            assert value.op is not None
            row = Onnx.at(value.op, self._onnx.settings).Gather(steps.rows, self._loop.body.arguments[0])
            _replace(value, row)

    def _final(self, steps: _Steps, first: Value, type: Type) -> Value:
        """Of a carried value that the body does not read."""
        if steps.last and steps.starts_at_zero and _is_zero(first):
            return steps.last
        has_run = self._onnx.Greater(self._rounds, 0)
        return chosen(
            self._onnx, has_run, lambda side: steps.last or side.Gather(steps.rows, -1), lambda _: first, type
        )

    def _sequence(self, x: Value, mask: Mask | None) -> Value:
        """The tensor that has a value's row for each round."""
        if x in self._steps:
            need(self._steps[x].mask in (None, mask), "")
            return self._steps[x].rows
        rows, index, axis = need(made_by(x, "tf.GatherV2"), "").operands
        need(not is_inside(rows, self._loop) and counts_rounds(index, self._loop), "")
        need(self._onnx.integers(axis) == [0] and rows.type.shape is not None, "")
        if self._has_a_row_for_each_round(rows):
            return rows
        return self._onnx.Slice(rows, [0], self._onnx.Unsqueeze(self._rounds, [0]), [0])

    def _has_a_row_for_each_round(self, x: Value) -> bool:
        sizes, squeeze = KnownSizes(self._onnx.context), made_by(self._rounds, "onnx.Squeeze")
        count = (sizes.shape(x) or [UNKNOWN])[0]
        if shape := squeeze and made_by(squeeze.operands[0], "onnx.Shape"):
            measured = sizes.shape(shape.operands[0])
            return (
                measured is not None and count is not UNKNOWN and count == measured[shape.attribute("start")]
            )
        return self._onnx.integers(self._rounds) == [count]

    def _activity(self, mask: Mask) -> _Activity:
        onnx, limit = (
            self._onnx,
            made_by(mask.test, "tf.Less" if mask.is_active_if_true else "tf.GreaterEqual"),
        )
        if limit and counts_rounds(limit.operands[0], self._loop):
            need(not is_inside(limit.operands[1], self._loop), "")
            lengths = onnx.Clip(onnx.cast(onnx.Reshape(limit.operands[1], [-1]), "int64"), 0, self._rounds)
            return _Activity(
                lengths, onnx.Less(onnx.Unsqueeze(onnx.Range(0, self._rounds, 1), [1]), lengths), False
            )
        tests = self._sequence(mask.test, None)
        tests = onnx.Squeeze(tests, [2]) if len(tests.type.shape or ()) == 3 else tests
        is_active = tests if mask.is_active_if_true else onnx.Not(tests)
        return _Activity(onnx.ReduceSum(onnx.cast(is_active, "int64"), [0], keepdims=False), is_active, True)

    def _fuse(self, cell: Cell, states: Sequence[State]) -> None:
        """ONNX knows only how long each row is, so the active steps of a row are moved to its start."""
        onnx, (output, *memories) = self._onnx, cell.states
        x, activity = self._sequence(cell.x, output.mask), output.mask and self._activity(output.mask)
        if activity and activity.has_holes:
            count = vector(onnx, size(onnx, x, 0))
            x = _picked(
                onnx, x, onnx.op("TopK", onnx.cast(activity.is_active, "int64"), count, axis=0, count=2)[1]
            )
        y, *lasts = _layer(onnx, cell, x, activity and onnx.cast(activity.lengths, "int32"))
        for memory in memories:
            _replace(memory.carried.result, self._last(lasts[1], memory.carried.first, activity))
        for state in [state for state in states if (state.new, state.mask) == (output.new, output.mask)]:
            first, argument, following, result = state.carried
            if argument.uses:
                stays_zero = _is_zero(first) and _is_zero(output.carried.first)
                _replace(result, last := lasts[0] if stays_zero else self._last(lasts[0], first, activity))
                rows = _held(onnx, y, first, activity) if activity else y
                self._steps[following] = _Steps(rows, None, last, stays_zero)
        if activity:
            self._note_masked(output, y, activity)

    def _note_masked(self, output: State, y: Value, activity: _Activity) -> None:
        onnx, zeroed = self._onnx, y
        if activity.has_holes:
            y = self._steps[output.carried.following].rows
            zeroed = onnx.Where(onnx.Unsqueeze(activity.is_active, [2]), y, 0)
        self._steps[output.new] = _Steps(y, output.mask)
        for user in output.new.users():
            if any(
                mask == output.mask and new is output.new and _is_zero(old)
                for mask, new, old in choices(user)
            ):
                self._steps[user.result] = _Steps(zeroed)

    def _last(self, given: Value, first: Value, activity: _Activity | None) -> Value:
        """After no step at all, the runtime does not give the first state."""
        onnx, counts = self._onnx, activity.lengths if activity else self._rounds
        if min(onnx.integers(counts) or [0]) > 0:
            return given
        has_run = onnx.unsqueezed(onnx.Greater(counts, 0), [1] if activity else [])
        return onnx.Where(has_run, given, 0 if _is_zero(first) else first)


def _replace(old: Value, new: Value) -> None:
    new.type = refined(new.type, old.type)
    old.replace_uses(new)


def _picked(onnx: Onnx, x: Value, steps: Value) -> Value:
    """For each round and row of the batch, another step of the same row."""
    batch = size(onnx, x, 1)
    places = onnx.Add(onnx.Mul(steps, vector(onnx, batch)), positions(onnx, batch))
    return onnx.Gather(reshaped(onnx, x, -1, size(onnx, x, 2)), places)


def _held(onnx: Onnx, y: Value, first: Value, activity: _Activity) -> Value:
    """The state after each round: that of the row's latest active step."""
    taken = onnx.CumSum(onnx.cast(activity.is_active, "int64"), 0)
    return _picked(onnx, onnx.Concat(onnx.Unsqueeze(first, [0]), y, axis=0), taken)


def _unreversed(onnx: Onnx, x: Value) -> Value | None:
    """The sequence that this is the reverse of."""
    turn = made_by(x, "tf.Transpose")
    order = (turn and onnx.integers(turn.operands[1])) or [0, 1, 2]
    flip = made_by(turn.operands[0] if turn and onnx.integers(turn.operands[1]) else x, "tf.ReverseV2")
    if flip is None or onnx.integers(flip.operands[1]) != order[:1]:
        return None
    return onnx.transposed(flip.operands[0], order)


def _layer(onnx: Onnx, cell: Cell, x: Value, lengths: Value | None) -> list[Value]:
    """The output at each step, and each last state."""
    inputs, recurrents, *biases = (onnx.Concat(*parts, axis=-1) for parts in zip(*cell.gates, strict=True))
    weights = [
        onnx.transposed(inputs, [1, 0]),
        onnx.transposed(recurrents, [1, 0]),
        onnx.Concat(*biases, axis=0),
    ]
    firsts = [state.carried.first for state in cell.states]
    forward, stated = None if lengths else _unreversed(onnx, x), {**cell.attributes}
    if stated["activations"] == _USUAL_ACTIVATIONS[cell.operator]:
        del stated["activations"]
    y, *lasts = onnx.op(
        cell.operator,
        *(forward or x, *[onnx.Unsqueeze(each, [0]) for each in weights], lengths),
        *[None if _is_zero(first) else onnx.Unsqueeze(first, [0]) for first in firsts],
        count=1 + len(firsts),
        direction=forward and "reverse",
        **stated,
    )
    y = onnx.Squeeze(y, [1])
    return [onnx.tf.ReverseV2(y, [0]) if forward else y, *[onnx.Squeeze(last, [0]) for last in lasts]]


def join_directions(function: Operation, settings: Settings) -> None:
    for backward in function.find(*RECURRENT):
        if backward.attribute("direction") != "reverse":
            continue
        for forward in backward.operands[0].users():
            is_alike = forward.info is backward.info and forward.attrs is backward.attrs.without("direction")
            given = [[*map(is_given, op.operands)] for op in (forward, backward)]
            if is_alike and given[0] == given[1] and (anchor := _brought_together(forward, backward)):
                _join(Onnx.at(anchor, settings), forward, backward)
                break


def _brought_together(*layers: Operation) -> Operation | None:
    """The earlier of two ops, once all that the other needs comes before it. None if it needs that one."""
    if layers[0].block is None or layers[0].block is not layers[1].block:
        return None
    ops = layers[0].block.ops()
    start, end = sorted(map(ops.index, layers))
    needed, moved = {value.op for value in ops[end].operands}, []
    for op in ops[start:end][::-1]:
        if op in needed:
            moved.append(op)
            needed.update([value.op for inner in op.walk() for value in inner.operands])
    if ops[start] in needed:
        return None
    for op in reversed(moved):
        op.detach()
        op.insert_before(ops[start])
    return ops[start]


def _join(onnx: Onnx, forward: Operation, backward: Operation) -> None:
    x, *pairs = zip(forward.operands, backward.operands, strict=True)
    joined = [onnx.Concat(*pair, axis=0) if is_given(pair[0]) else None for pair in pairs]
    doubled = {name: forward.attribute(name) * 2 for name in forward.attributes() if "activation" in name}
    stated = {**forward.attributes(), **doubled, "direction": "bidirectional"}
    both = onnx.op(operator_of(forward), x[0], *joined, count=len(forward.results), **stated)
    for side, op in enumerate((forward, backward)):
        for old, new in zip(op.results, both, strict=True):
            old.replace_uses(onnx.Gather(new, [side], axis=int(old.index == 0)))
    forward.erase()
    backward.erase()
