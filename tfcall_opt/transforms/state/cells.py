"""Variables as their values: a body takes those that it needs, and gives those that it writes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.control_flow import (
    LOOPS,
    add_arguments,
    add_results,
    edit_body,
    edit_op,
    exits_of,
    keep_carried,
    passed_indices,
)
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.ir.attributes import UNIT
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.types import TensorType
from tfcall_opt.transforms.state.resources import ResourceWalk, Sources
from tfcall_opt.transforms.state.walk import swap_argument, swap_result

_RUN_THEIR_REGION_ONCE = ("tf_device.launch", "tf_device.cluster")


class Cell:
    """A variable, with what it holds at the op that is being visited."""

    def __init__(self, type: TensorType, value: Value | None, *, grows: bool = False) -> None:
        self.type = type
        self.value = value
        # Of one that holds a tensor list: whether a write past the end is allowed.
        self.grows = grows

    def read(self, user: Operation) -> Value:
        if self.value is None:
            raise user.error("needs the value of a local variable that has not been written yet")
        return self.value


class _Outcome(NamedTuple):
    sources: Sources
    # Positions among the old arguments.
    kept: list[int]
    written: list[int]


class CellWalk(ResourceWalk[Cell, _Outcome]):
    def variant(self, passed: Sequence[Cell | None]) -> Hashable:
        first = _first_positions(passed)
        return tuple([cell and (cell.type, cell.grows, first[cell]) for cell in passed])

    def change_bodies(
        self, op: Operation, bodies: Sequence[Region], passed: Sequence[Cell | None]
    ) -> _Outcome:
        taken = {body: self._enter(body, passed) for body in dict.fromkeys(bodies)}
        sources, is_loop = self.sources(op, bodies, taken), op.name in LOOPS
        changed = {body: _changed(body, cells) for body, cells in taken.items()}
        if is_loop and changed[bodies[0]]:
            raise op.error(f"writes a {self.noun} in its condition, which can give no value")
        written = sorted({index for indices in changed.values() for index in indices})
        given = {cell.value for body, cells in taken.items() for at in changed[body] if (cell := cells[at])}
        arguments = [argument for body in taken for argument in body.blocks[0].arguments]
        needed = {*written, *[argument.index for argument in arguments if argument.uses or argument in given]}
        kept = [index for index, cell in enumerate(passed) if not cell or index in needed]
        for body, cells in taken.items():
            values = {index: cell.read(op) for index, cell in enumerate(cells) if cell}
            results: Sequence[int | Value] | None = None
            if not is_loop:
                results = [*_plain(sources), *[values[index] for index in written]]
            elif body is bodies[1]:
                results = [values.get(index, index) for index in kept]
            edit_body(body, kept, results, [body.blocks[0].arguments[index] for index in values])
        return _Outcome(sources, kept, written)

    def _enter(self, body: Region, passed: Sequence[Cell | None]) -> list[Cell | None]:
        """A variable that is passed twice is one cell inside too."""
        own: dict[Cell, Cell] = {}
        for old, cell in zip([*body.blocks[0].arguments], passed, strict=True):
            if cell:
                new = Cell(cell.type, swap_argument(old, cell.type), grows=cell.grows)
                self.held[old] = own.setdefault(cell, new)
        self.walk(body)
        return [cell and own[cell] for cell in passed]

    def change_op(self, op: Operation, passed: Sequence[Cell | None], outcome: _Outcome) -> None:
        sources, kept, written = outcome
        cells, start = {index: cell for index, cell in enumerate(passed) if cell}, passed_indices(op).start
        for result, source in zip(op.results, sources, strict=False):
            if source is not None:
                self.held[result] = cells[source]
        for index in kept:
            if index in cells:
                op.set_operand(start + index, cells[index].read(op))
        operands = [*range(start), *[start + index for index in kept]]
        if op.name in LOOPS:
            carried = {index: swap_result(op, index, cell.type) for index, cell in cells.items()}
            edit_op(op, operands, kept, {*carried.values()})
            values = [carried[index] for index in written]
            _allow_resizing(op, [cells[index] for index in written])
        else:
            plain = _plain(sources[: len(op.results)])
            if len(plain) != len(_plain(sources)):
                raise op.error("has fewer results than its callee")
            edit_op(op, operands, [*plain, *[cells[index].type for index in written]])
            values = op.results[len(plain) :]
        for index, value in zip(written, values, strict=True):
            cells[index].value = value

    def walk_regions(self, op: Operation) -> None:
        cells = self._cells_in(op)
        if op.name in LOOPS:
            self._walk_loop(op, cells)
            return
        before, after = [cell.value for cell in cells], []
        for region in op.regions:
            self.walk(region)
            after.append([cell.value for cell in cells])
            _restore(cells, before)
        written = [at for at, old in enumerate(before) if any(values[at] is not old for values in after)]
        given = [[values[at] or cells[at].read(op) for at in written] for values in after]
        for at, result in zip(written, add_results(op, op.regions, given) if written else (), strict=True):
            cells[at].value = result
            if len(op.regions) > 1:
                result.type = cells[at].type

    def _walk_loop(self, loop: Operation, cells: Sequence[Cell]) -> None:
        """All the variables are carried at first, and those that the body leaves alone are dropped again."""
        if not cells:
            return super().walk_regions(loop)
        count, before = len(loop.operands), [cell.read(loop) for cell in cells]
        added = add_arguments(loop, loop.regions, before)
        for region, arguments in zip(loop.regions, added, strict=True):
            for cell, argument in zip(cells, arguments, strict=True):
                cell.value, argument.type = argument, cell.type
            self.walk(region)
            written = [at for at, cell in enumerate(cells) if cell.value is not arguments[at]]
            if written and region is loop.regions[0]:
                raise loop.error(f"writes a {self.noun} in its condition, which can give no value")
        for at, cell in enumerate(cells):
            exits_of(loop.regions[1])[0].set_operand(count + at, cell.read(loop))
        for at, cell in enumerate(cells):
            if at in written:
                cell.value = loop.results[count + at]
                cell.value.type = cell.type
            else:
                cell.value = before[at]
                for arguments in added:
                    arguments[at].replace_uses(before[at])
        kept = [*range(count), *[count + at for at in written]]
        keep_carried([loop], loop.regions, kept, kept)
        return _allow_resizing(loop, [cells[at] for at in written])

    def _cells_in(self, op: Operation) -> list[Cell]:
        return [*{cell: None for inner in op.walk() for cell in self.held_by(inner.operands) if cell}]

    def visit_other(self, op: Operation) -> None:
        if not op.regions or op.info is GRAPH:
            return super().visit_other(op)
        if op.name in _RUN_THEIR_REGION_ONCE:
            self.walk_regions(op)
            return super().visit_other(op.body.terminator)
        cells = self._cells_in(op)
        before = [cell.value for cell in cells]
        super().visit_other(op)
        if before != [cell.value for cell in cells]:
            raise op.error(f"writes a {self.noun} in a region, and cannot give its value")
        return None


def _first_positions(cells: Sequence[Cell | None]) -> dict[Cell | None, int]:
    return {cell: index for index, cell in reversed([*enumerate(cells)])}


def _changed(body: Region, cells: Sequence[Cell | None]) -> list[int]:
    arguments = body.blocks[0].arguments
    return [at for cell, at in _first_positions(cells).items() if cell and cell.value is not arguments[at]]


def _plain(sources: Sources) -> list[int]:
    return [index for index, source in enumerate(sources) if source is None]


def _restore(cells: Sequence[Cell], values: Sequence[Value | None]) -> None:
    for cell, value in zip(cells, values, strict=True):
        cell.value = value


def _allow_resizing(loop: Operation, written: Iterable[Cell]) -> None:
    """Without this attribute, TensorFlow takes a carried value to keep its first shape."""
    if any(cell.type.sizes is None for cell in written):
        loop.attrs = loop.attrs.updated({"shape_invariant": UNIT})
