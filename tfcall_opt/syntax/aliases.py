"""Spelling attributes for a whole file: with aliases, and with large constants elided."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from tfcall_opt.ir.attributes import UNIT, AffineAttr, DialectAttr, DistinctAttr
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.elements import ELIDED_KEY, DenseAttr, ElementsAttr, ResourceAttr, SparseAttr
from tfcall_opt.ir.location_attributes import LocationAttr
from tfcall_opt.ir.spelling import Attribute, Speller
from tfcall_opt.syntax.booleans import is_boolean, pack_booleans

# Marks where a constant's digits go. No text that was read holds this lone surrogate.
_GAP = "\ud800"
# Likewise surrounds the depth of an alias that has no name yet.
_UNNAMED = "\ud801"


class AliasedAttr(DialectAttr):
    """A dialect's attribute that gets an alias, named after its body."""


class FileSpeller(Speller):
    """An alias's number depends on all the others, so a file that needs any is printed twice.

    The first time `wanted` fills up; `assign_aliases` then names them for the second.
    """

    def __init__(self, uses_aliases: bool, elide_above: int | None, packs_booleans: bool) -> None:
        self._deferred: list[Blob] = []
        self._uses_aliases = uses_aliases
        self._elide_above = elide_above
        self._packs_booleans = packs_booleans
        # Each attribute that gets an alias, in order of first sight, with the depth of aliases inside it.
        self.wanted: dict[Attribute, int] = {}
        # Those that are used other than as an op's location, and so must be defined before the module.
        self._needed_early: set[Attribute] = set()
        self._aliases: dict[Attribute, str] = {}
        self._distinct: dict[int, int] = {}
        self.resource_keys: dict[str, None] = {}

    def __missing__(self, attribute: Attribute) -> str:
        if self._uses_aliases and _alias_stem(attribute):
            self.note(attribute, is_needed_early=True)
            return self._aliases.get(attribute) or f"{_UNNAMED}{self.wanted[attribute]}{_UNNAMED}"
        text = self[attribute] = self._spell(attribute)
        return text

    def _spell(self, attribute: Attribute) -> str:
        if isinstance(attribute, ResourceAttr):
            self.resource_keys[attribute.key] = None
        elif isinstance(attribute, ElementsAttr) and self._elide_above is not None:
            if not attribute.is_splat and (attribute.type.size or 0) > self._elide_above:
                attribute = ResourceAttr(attribute.type, ELIDED_KEY)
        elif isinstance(attribute, DistinctAttr):
            number = self._distinct.setdefault(attribute.identity, len(self._distinct))
            attribute = DistinctAttr(number, attribute.value)
        elif isinstance(attribute, LocationAttr) and self._uses_aliases:
            pieces = attribute.layout(self)
            return f"loc({''.join([p if isinstance(p, str) else self._aliases.get(p, '') for p in pieces])})"
        if isinstance(attribute, DenseAttr) and attribute.prints_as_hex:
            return f"dense<{self._hex_literal(attribute)}> : {self[attribute.type]}"
        if (
            isinstance(attribute, SparseAttr)
            and isinstance(values := attribute.values, DenseAttr)
            and values.prints_as_hex
        ):
            indices = attribute.indices.spell_literal(allow_hex=False)
            return f"sparse<{indices}, {self._hex_literal(values)}> : {self[attribute.type]}"
        return attribute.spell(self)

    def _hex_literal(self, constant: DenseAttr) -> str:
        is_packed = self._packs_booleans and is_boolean(constant.type.element)
        content = pack_booleans(constant) if is_packed else constant.content
        return f'"0x{content.hex().upper() if isinstance(content, bytes) else self.digits(content)}"'

    def digits(self, blob: Blob) -> str:
        """What `with_weights` replaces by the blob in hexadecimal."""
        self._deferred.append(blob)
        return f"{_GAP}{len(self._deferred) - 1}{_GAP}"

    def with_weights(self, pieces: list[str]) -> Iterable[str]:
        """Fill in the digits of large constants, a little at a time."""
        for blob in self._deferred:
            blob.check()
        return self._filled(pieces) if self._deferred else pieces

    def _filled(self, pieces: list[str]) -> Iterator[str]:
        for piece in pieces:
            for index, part in enumerate(piece.split(_GAP)):
                if index % 2:
                    yield from self._deferred[int(part)].hex_digits()
                else:
                    yield part

    def note(self, root: Attribute, is_needed_early: bool) -> None:
        """Record that `root`, and each location in it, gets an alias."""
        pending = [(root, False)]
        while pending:
            attribute, is_leaving = pending.pop()
            children = attribute.children() if isinstance(attribute, LocationAttr) else ()
            if is_leaving:
                depths = [self.wanted[attribute], *[self.wanted[child] + 1 for child in children]]
                self.wanted[attribute] = max(depths)
            elif attribute not in self.wanted or (is_needed_early and attribute not in self._needed_early):
                self.wanted.setdefault(attribute, 0)
                if is_needed_early:
                    self._needed_early.add(attribute)
                inner_depths = map(int, self._spell(attribute).split(_UNNAMED)[1::2])
                self.wanted[attribute] = 1 + max(inner_depths, default=0)
                pending += [(attribute, True), *[(child, False) for child in reversed(children)]]

    def op_location(self, location: LocationAttr) -> str:
        return f"loc({self._aliases.get(location, '')})" if self._uses_aliases else self[location]

    def argument_location(self, location: LocationAttr) -> str:
        """An argument's location is written out, although it gets an alias too."""
        if self._uses_aliases:
            self.note(location, is_needed_early=True)
        return self._spell(location)

    def assign_aliases(self) -> tuple[str, str]:
        """Name all that is wanted. Returns the definitions that go before the module, and after it."""
        counts: Counter[str] = Counter()
        for attribute in sorted(self.wanted, key=lambda wanted: (self.wanted[wanted], _alias_stem(wanted))):
            stem = _alias_stem(attribute)
            self._aliases[attribute] = f"#{stem}{counts[stem] or ''}"
            counts[stem] += 1
        self.clear()
        self._distinct.clear()
        before: list[str] = []
        after: list[str] = []
        for attribute, alias in self._aliases.items():
            (before if attribute in self._needed_early else after).append(
                f"{alias} = {self._spell(attribute)}\n"
            )
        return "".join(before), "".join(after)


def _alias_stem(attribute: Attribute) -> str:
    if isinstance(attribute, AffineAttr):
        return attribute.kind
    if isinstance(attribute, AliasedAttr):
        return attribute.body
    if isinstance(attribute, DistinctAttr) and attribute.value is not UNIT:
        return "distinct"
    return "loc" if isinstance(attribute, LocationAttr) else ""
