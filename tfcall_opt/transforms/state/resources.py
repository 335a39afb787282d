"""State behind a handle. A body can only give back a handle that it was given, or that it captured."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import (
    LOOPS,
    exits_of,
    giving_bodies,
    keep_carried,
    passed_values,
)
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.transforms.state.walk import Held, Outcome, Walk

# For each result of a body, the argument whose handle it is.
Sources = Sequence[int | None]


class ResourceWalk(Walk[Held, Outcome]):
    def walk_regions(self, op: Operation) -> None:
        for region in op.regions:
            self.walk(region)

    def change_regions(self, op: Operation) -> None:
        """Regions see all outer values, so no handle needs to be carried."""
        passed, count = self.held_by(passed_values(op)), len(op.results)
        for region in op.regions:
            for argument, held in zip(region.blocks[0].arguments, passed, strict=True):
                if held:
                    self.held[argument] = held
        self.walk_regions(op)
        ends = [end for body in giving_bodies(op, op.regions) for end in exits_of(body)]
        given = [self.held_by(end.operands[:count]) for end in ends]
        handles = self._agreed(op, [passed, *given] if op.name in LOOPS else given)
        if any(handles):
            self.held.update({old: held for old, held in zip(op.results, handles, strict=False) if held})
            kept = [index for index in range(len(op.results)) if index >= count or not handles[index]]
            keep_carried([op], op.regions, kept if op.name in LOOPS else (), kept)

    def _agreed(self, op: Operation, alternatives: Sequence[Sequence[Held | None]]) -> Sequence[Held | None]:
        for other in alternatives[1:]:
            if [*other] != [*alternatives[0]]:
                raise op.error(f"may give one {self.noun} or another, and only a run can tell which")
        return alternatives[0]

    def sources(
        self, op: Operation, bodies: Sequence[Region], taken: dict[Region, list[Held | None]]
    ) -> Sources:
        """`taken` has what stood for the arguments of each body."""
        first = taken[bodies[0]]
        alternatives = [first] if op.name in LOOPS else []
        for body in giving_bodies(op, bodies):
            same = {own: held for own, held in zip(taken[body], first, strict=True) if own}
            ends = exits_of(body)
            if len(ends) != 1 or len(body.blocks) != 1:
                raise op.error(f"passes a {self.noun} to a function of more than one block")
            given = self.held_by(ends[0].operands)
            if any(held and held not in same for held in given):
                raise op.error(f"gives a {self.noun} that was made inside it; try --inline first")
            alternatives.append([held and same[held] for held in given])
        index_of = {held: index for index, held in reversed([*enumerate(first)]) if held}
        return [index_of[held] if held else None for held in self._agreed(op, alternatives)]
