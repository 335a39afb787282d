"""Where an operation came from.

An operation holds a `Location`, which is cheap to make and always knows its place in the input.
`resolve` turns it into the `LocationAttr` that MLIR would print, which few runs need.
"""

from __future__ import annotations

from tfcall_opt.ir.location_attributes import UNKNOWN_LOC, CallSiteLoc, FileLoc, LocationAttr, NameLoc
from tfcall_opt.ir.source import Source


class Location:
    __slots__ = ("attribute",)
    attribute: LocationAttr | None  # known once written in the input or resolved

    def __init__(self, attribute: LocationAttr) -> None:
        self.attribute = attribute

    @property
    def place(self) -> Place | None:
        """What to blame: a place in text, or a node of a graph."""
        location = self
        while isinstance(location, InlinedLocation):
            location = location.callee
        return location if isinstance(location, Place) else None

    @property
    def position(self) -> SourceLocation | None:
        """The place to blame, if it is in text."""
        place = self.place
        return place if isinstance(place, SourceLocation) else None

    def resolve(self) -> LocationAttr:
        pending = [self]
        while self.attribute is None:
            location = pending[-1]
            if unresolved := [origin for origin in location._origins() if origin.attribute is None]:
                pending += unresolved
            else:
                location.attribute = location.attribute or location._combine()
                pending.pop()
        return self.attribute

    def same_as(self, other: Location) -> bool:
        return self is other or self.resolve() is other.resolve()

    def _origins(self) -> tuple[Location, ...]:
        return ()

    def _combine(self) -> LocationAttr:
        raise NotImplementedError


class Place(Location):
    """Somewhere in the input. `str()` says where, for a diagnostic."""

    __slots__ = ()

    def printing_as(self, attribute: LocationAttr) -> Place:
        raise NotImplementedError


class NodeLocation(Place):
    """A node of a model's graph or of one of its functions. Without a node, the function or the file."""

    __slots__ = ("file", "function", "node")

    def __init__(
        self, file: str, node: str = "", function: str = "", attribute: LocationAttr | None = None
    ) -> None:
        self.file = file
        self.node = node
        self.function = function
        self.attribute = attribute

    def __str__(self) -> str:
        parts = [
            f"{kind} '{name}'" for kind, name in (("node", self.node), ("function", self.function)) if name
        ]
        return f"{self.file}: {' of '.join(parts)}" if parts else self.file

    def printing_as(self, attribute: LocationAttr) -> Place:
        return NodeLocation(self.file, self.node, self.function, attribute)

    def _combine(self) -> LocationAttr:
        """TensorFlow's spelling: `node@function`."""
        name = f"{self.node}@{self.function}" if self.node and self.function else self.node
        return NameLoc(name, UNKNOWN_LOC) if name else UNKNOWN_LOC


class ByteLocation(Place):
    """A place in a binary file."""

    __slots__ = ("file", "offset")

    def __init__(self, file: str, offset: int, attribute: LocationAttr = UNKNOWN_LOC) -> None:
        self.file = file
        self.offset = offset
        self.attribute = attribute

    def __str__(self) -> str:
        return f"{self.file}: byte {self.offset}"

    def printing_as(self, attribute: LocationAttr) -> Place:
        return ByteLocation(self.file, self.offset, attribute)


class SourceLocation(Place):
    """A place in the input. A `loc(...)` written there changes what prints, not what is blamed."""

    __slots__ = ("alias", "offset", "source")

    def __init__(self, source: Source, offset: int, attribute: LocationAttr | None = None) -> None:
        self.source = source
        self.offset = offset
        self.attribute = attribute
        # What a `loc(#alias)` here names, until something resolves it.
        self.alias: Location | None = None

    def __str__(self) -> str:
        line, column = self.source.line_and_column(self.offset)
        return f"{self.source.name}:{line}:{column}"

    def printing_as(self, attribute: LocationAttr) -> Place:
        return SourceLocation(self.source, self.offset, attribute)

    def same_as(self, other: Location) -> bool:
        """Two plain places need no lines and columns to be told apart."""
        if (
            isinstance(other, SourceLocation)
            and self.source is other.source
            and (self.attribute or self.alias or other.attribute or other.alias) is None
        ):
            return self.offset == other.offset
        return super().same_as(other)

    def _origins(self) -> tuple[Location, ...]:
        return (self.alias,) if self.alias else ()

    def _combine(self) -> LocationAttr:
        if self.alias:
            return self.alias.resolve()
        start = self.source.line_and_column(self.offset)
        return FileLoc(self.source.name, *start, *start)


class InlinedLocation(Location):
    __slots__ = ("callee", "caller")

    def __init__(self, callee: Location, caller: Location) -> None:
        self.callee = callee
        self.caller = caller
        self.attribute = None

    def _origins(self) -> tuple[Location, ...]:
        return self.callee, self.caller

    def _combine(self) -> LocationAttr:
        """The caller goes at the far end of the callee's chain, so that the chain stays flat."""
        frames, chain = [self.callee.resolve()], self.caller.resolve()
        if chain is UNKNOWN_LOC:
            return frames[0]
        while isinstance(outermost := frames[-1], CallSiteLoc):
            frames[-1:] = outermost.callee, outermost.caller
        for frame in reversed(frames):
            chain = CallSiteLoc(frame, chain)
        return chain


UNKNOWN = Location(UNKNOWN_LOC)


def without_debug_info(location: Location) -> Location:
    """A location that prints as unknown, but can still be blamed."""
    if location.attribute is UNKNOWN_LOC:
        return location
    place = location.place
    return UNKNOWN if place is None else place.printing_as(UNKNOWN_LOC)
