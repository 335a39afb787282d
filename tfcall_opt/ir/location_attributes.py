"""Locations as MLIR prints them."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.ir.spelling import Attribute, Speller, quote


class LocationAttr(Attribute):
    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        """The text inside `loc(...)`, with inner locations left to the caller: chains may be very long."""
        raise NotImplementedError

    def children(self) -> tuple[LocationAttr, ...]:
        return ()

    def spell(self, speller: Speller) -> str:
        texts = []
        pending: list[str | LocationAttr] = [self]
        while pending:
            piece = pending.pop()
            if isinstance(piece, str):
                texts.append(piece)
            else:
                pending += reversed(list(piece.layout(speller)))
        return f"loc({''.join(texts)})"


class UnknownLoc(LocationAttr):
    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        return ("unknown",)


class FileLoc(LocationAttr):
    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        yield f"{quote(self.file)}:{self.line}:{self.column}"
        if self.end_line != self.line:
            yield f" to {self.end_line}:{self.end_column}"
        elif self.end_column != self.column:
            yield f" to :{self.end_column}"


class NameLoc(LocationAttr):
    name: str
    child: LocationAttr

    def children(self) -> tuple[LocationAttr, ...]:
        return () if self.child is UNKNOWN_LOC else (self.child,)

    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        return (quote(self.name),) if self.child is UNKNOWN_LOC else (quote(self.name), "(", self.child, ")")


class CallSiteLoc(LocationAttr):
    callee: LocationAttr
    caller: LocationAttr

    def children(self) -> tuple[LocationAttr, ...]:
        return self.callee, self.caller

    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        return "callsite(", self.callee, " at ", self.caller, ")"


class FusedLoc(LocationAttr):
    members: tuple[LocationAttr, ...]
    metadata: Attribute | None

    @staticmethod
    def of(locations: Iterable[LocationAttr], metadata: Attribute | None = None) -> LocationAttr:
        """Fuse, without repeats, unknown locations or needless levels."""
        members: dict[LocationAttr, None] = {}
        for location in locations:
            if isinstance(location, FusedLoc) and location.metadata is metadata:
                members.update(dict.fromkeys(location.members))
            elif location is not UNKNOWN_LOC:
                members[location] = None
        distinct = tuple(members) or (UNKNOWN_LOC,)
        return distinct[0] if len(distinct) == 1 and metadata is None else FusedLoc(distinct, metadata)

    def children(self) -> tuple[LocationAttr, ...]:
        return self.members

    def layout(self, speller: Speller) -> Iterable[str | LocationAttr]:
        yield "fused[" if self.metadata is None else f"fused<{speller[self.metadata]}>["
        for index, member in enumerate(self.members):
            yield from (", ", member) if index else (member,)
        yield "]"


UNKNOWN_LOC = UnknownLoc()


def name_in(location: LocationAttr) -> str:
    """The names of the graph nodes that a location stands for, joined by semicolons."""
    names, pending = [], [location]
    while pending:
        current = pending.pop()
        if isinstance(current, NameLoc):
            # `node@function` names a node, and `Type:` its kind.
            name = current.name.partition("@")[0]
            names += [name] if name and not name.endswith(":") else []
        else:
            pending += [current.callee] if isinstance(current, CallSiteLoc) else current.children()
    return ";".join(reversed(names))
