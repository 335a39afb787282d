"""Reading tokens straight off the text. There are no token objects: only a position."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import IDENTIFIER, from_bytes, to_bytes

T = TypeVar("T")

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
SUFFIX_ID = r"(?:[0-9]++|[A-Za-z_$.-][A-Za-z0-9_$.-]*+)"
_skip_space = re.compile(r"[ \t\r\n]*+(?://[^\n]*+[ \t\r\n]*+)*+").match
# The bound keeps `int` within the number of digits that Python converts.
_INTEGER = r"-?(?:0x[0-9A-Fa-f]{1,3000}|[0-9]{1,4000})"
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """For patterns that many runs never need: compiling all would slow every start."""
    return re.compile(pattern)


class Scanner:
    """`pos` is always at the start of the next token, and `end` at the end of the last one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.pos = self.end = 0
        self.advance(0)

    def advance(self, end: int) -> None:
        """Consume the text up to `end`, and the blanks and comments after it."""
        self.end = end
        self.pos = _skip_space(self.text, end).end()  # type: ignore[union-attr]

    def location(self, offset: int | None = None) -> SourceLocation:
        return SourceLocation(self.source, self.pos if offset is None else offset)

    def error(self, message: str, offset: int | None = None) -> OptError:
        return OptError(message, self.location(offset))

    def expected(self, what: str) -> OptError:
        """Something missing at the end of a line is blamed there, not on the next line."""
        at_line_end = self.end > 0 and (self.at_end() or "\n" in self.text[self.end : self.pos])
        found = ", but the input ends" if self.at_end() else ""
        return self.error(f"expected {what}{found}", self.end if at_line_end else self.pos)

    def at_end(self) -> bool:
        return self.pos == len(self.text)

    def at(self, token: str | tuple[str, ...]) -> bool:
        return self.text.startswith(token, self.pos)

    def accept(self, punctuation: str) -> bool:
        if not self.text.startswith(punctuation, self.pos):
            return False
        self.end = end = self.pos + len(punctuation)
        self.pos = _skip_space(self.text, end).end()  # type: ignore[union-attr]
        return True

    def expect(self, *tokens: str) -> None:
        """Consume these keywords and punctuation marks, in order."""
        for token in tokens:
            if not (self.accept_keyword(token) if token[0].isalpha() else self.accept(token)):
                raise self.expected(f"'{token}'")

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.pos)
        if found:
            self.advance(found.end())
        return found

    def token(self, pattern: re.Pattern[str], what: str) -> str:
        found = self.match(pattern)
        if not found:
            raise self.expected(what)
        return found[0]

    def peek_keyword(self) -> str:
        found = IDENTIFIER.match(self.text, self.pos)
        return found[0] if found else ""

    def accept_keyword(self, word: str) -> bool:
        return self.text.startswith(word, self.pos) and self.peek_keyword() == word and self.accept(word)

    def keyword(self, *choices: str) -> str:
        if choices and self.peek_keyword() not in choices:
            raise self.expected(f"one of {', '.join(choices)}")
        return self.token(IDENTIFIER, "a name")

    def integer(self) -> int:
        digits = self.token(compiled(_INTEGER), "an integer")
        return int(digits, 16 if "x" in digits else 10)

    def string(self) -> str:
        text, start = self.text, self.pos
        if not text.startswith('"', start):
            raise self.expected("a string")
        # `find` is far quicker than a regular expression over megabytes of weights.
        end = text.find('"', start + 1)
        body = text[start + 1 : end]
        if end > 0 and "\\" not in body and "\n" not in body:
            self.advance(end + 1)
            return body
        if not (found := self.match(compiled(STRING))):
            raise self.error("this string is not closed on its line")
        try:
            return unescape(found[0][1:-1])
        except KeyError:
            raise self.error("this string has an unknown escape", start) from None

    def name(self) -> str:
        """A bare or quoted name."""
        return self.string() if self.at('"') else self.keyword()

    def symbol_name(self) -> str:
        self.expect("@")
        return self.name()

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Yield once before each item of a bracketed, comma-separated list, for the caller to read it."""
        if not self.accept(opening):
            raise self.expected(f"'{opening}'")
        if self.accept(closing):
            return
        yield
        while self.accept(","):
            yield
        if not self.accept(closing):
            raise self.expected(f"',' or '{closing}'")

    def bracketed(self, opening: str, item: Callable[[], T]) -> list[T]:
        return [item() for _ in self.items(opening, _CLOSERS[opening])]

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items with commas between."""
        found = [item()]
        while self.accept(","):
            found.append(item())
        return found

    def balanced_end(self, start: int) -> int:
        """The end of the bracketed text that opens at `start`."""
        closers = []
        for found in re.compile(rf"{STRING}|->|>=|[][(){{}}<>]").finditer(self.text, start):
            token = found[0]
            if token in _CLOSERS:
                closers.append(_CLOSERS[token])
            elif token[0] in ")]}>" and (token != ">=" or len(closers) == 1):
                if closers.pop() != token[0]:
                    raise self.error(f"unbalanced '{token[0]}'", found.start())
                if not closers:
                    return found.start() + 1
        raise self.error(f"this '{self.text[start]}' is never closed", start)


def unescape(body: str) -> str:
    """The value of a string literal's inside. Raises `KeyError` for an unknown escape."""

    def replace(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 16)]) if len(escape[1]) == 2 else _ESCAPES[escape[1]]

    return from_bytes(re.sub(rb"\\([0-9A-Fa-f]{2}|.)", replace, to_bytes(body)))
