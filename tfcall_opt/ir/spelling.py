"""The base of all types and attributes, and how they turn into text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tfcall_opt.ir.interning import Interned, lazy

IDENTIFIER = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_BYTE_SPELLINGS = [chr(byte) if 32 <= byte < 127 else f"\\{byte:02X}" for byte in range(256)]
_BYTE_SPELLINGS[ord('"')] = "\\22"
_BYTE_SPELLINGS[ord("\\")] = "\\\\"


class Attribute(metaclass=Interned):
    """A constant piece of data. Types are attributes too."""

    def spell(self, speller: Speller) -> str:
        """This attribute as text, with `speller[part]` for each attribute inside it."""
        raise NotImplementedError

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"cannot set '{name}': a {type(self).__name__} is immutable, and shared by all that hold"
            " an equal one; give the op a new value with op.set(name, value)"
        )

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def as_python(self) -> Any:
        """The plain value that this stands for, or itself if there is none."""
        return self

    def parts(self) -> Iterable[Attribute]:
        """The attributes inside this one that may name a symbol."""
        return ()

    @lazy
    def symbols(self) -> tuple[SymbolRefAttr, ...]:
        """Every symbol reference in here, at any depth, in order."""
        return tuple([symbol for part in self.parts() for symbol in part.symbols])

    def with_symbol(self, old: SymbolRefAttr, new: SymbolRefAttr) -> Attribute:
        """This attribute with each reference to `old` replaced. Opaque text is left as it is."""
        return new if self is old else self

    def __repr__(self) -> str:
        return self.spell(Speller())


class SymbolRefAttr(Attribute):
    name: str
    nested: tuple[str, ...] = ()

    @lazy
    def symbols(self) -> tuple[SymbolRefAttr, ...]:
        return (self,)

    def spell(self, speller: Speller) -> str:
        return "::".join(["@" + quote_if_needed(name) for name in (self.name, *self.nested)])

    def as_python(self) -> Any:
        return self if self.nested else self.name


class Speller(dict[Attribute, str]):
    """Spells each attribute once. The printer's subclass adds aliases and elision."""

    def __missing__(self, attribute: Attribute) -> str:
        text = self[attribute] = attribute.spell(self)
        return text

    def join(self, attributes: Iterable[Attribute]) -> str:
        return ", ".join(map(self.__getitem__, attributes))


def to_bytes(text: str) -> bytes:
    """MLIR strings are bytes; those that are not UTF-8 live in a `str` as lone surrogates."""
    return text.encode("utf-8", "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def quote(text: str) -> str:
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return '"' + to_bytes(text).decode("latin-1").translate(_BYTE_SPELLINGS) + '"'


@lru_cache(maxsize=1024)
def quote_if_needed(name: str) -> str:
    return name if IDENTIFIER.fullmatch(name) else quote(name)


def spell_dialect_symbol(sigil: str, dialect: str, body: str) -> str:
    """`!dialect.body` where that reads back, and `!dialect<body>` otherwise."""
    pretty = re.fullmatch(r"[A-Za-z][\w.]*(<.*>)?", body, re.ASCII | re.DOTALL)
    return f"{sigil}{dialect}.{body}" if pretty else f"{sigil}{dialect}<{body}>"
