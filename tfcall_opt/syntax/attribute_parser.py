"""Reading attributes and types. The common ones are read once for each distinct spelling."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from tfcall_opt.ir.attributes import (
    FALSE,
    TRUE,
    UNIT,
    ArrayAttr,
    DialectAttr,
    DictAttr,
    DistinctAttr,
    FloatAttr,
    IntegerAttr,
    StridedLayoutAttr,
    StringAttr,
)
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.location_attributes import LocationAttr
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import IDENTIFIER, Attribute, SymbolRefAttr
from tfcall_opt.ir.types import F64, I64, DialectType, FloatType, FunctionType, IntegerType, Type
from tfcall_opt.syntax import elements_parser
from tfcall_opt.syntax.elements_parser import NUMBER, scalar_value
from tfcall_opt.syntax.location_parser import location_attribute
from tfcall_opt.syntax.reader import AttributeReader
from tfcall_opt.syntax.scanner import STRING, SUFFIX_ID, compiled, unescape
from tfcall_opt.syntax.type_parser import builtin_type

A = TypeVar("A", bound=Attribute)

# These only guess where a spelling ends. A guess is remembered once the full parse has ended there too.
TENSOR_SPELLING = r"tensor<[^<>\n]*+(?:<[^<>\n]*+(?:<[^<>\n]*+>)?>)?>"
# Bounded, so that it gives up early on a constant's weights.
DICTIONARY_SPELLING = r"\{[^{}\n]{0,2000}+\}"
_TYPE_SPELLING = rf"{TENSOR_SPELLING}|![\w.]++(?![<$-])"
_guess_type = re.compile(_TYPE_SPELLING).match
_guess_dictionary = re.compile(DICTIONARY_SPELLING).match
_guess_entry = re.compile(r'[\w.]++ = (?:"[^"\n]{0,500}+"|\[[^]\n]{0,2000}+\]|[\w :]{1,50}+)(?=[,}])').match
_guess_signature = re.compile(rf"\([^()\n]*+\) -> (?:\([^()\n]*+\)|{_TYPE_SPELLING})").match
_ONE_STRING = r'\{([A-Za-z_][A-Za-z0-9_.]*+) = "([^"\\]*+)"\}'
_LISTED_TYPE = rf"({_TYPE_SPELLING}), (?=[t!])"
SIGIL_NAME = re.compile(rf"[#!]{SUFFIX_ID}")
_MAX_EXPANDED_ALIAS = 1 << 30


class UndefinedAliasError(OptError):
    pass


class AttributeParser(AttributeReader):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source, context)
        self.by_spelling: dict[str, Attribute] = {}
        self._entries: dict[str, tuple[str, Attribute]] = {}
        self._depth = 0
        # Aliases can nest and multiply without the text showing it, so each has a depth and a size.
        self._alias_measures: dict[str, tuple[int, int]] = {}
        self._deepest = self._expansion = 0

    def _enter(self, levels: int = 1) -> None:
        self._depth += levels
        if self._depth > self._deepest:
            self._deepest = self._depth
            if self._depth > MAX_ATTRIBUTE_DEPTH:
                raise self.too_deep()

    def _remembered(self, guess: re.Match[str] | None, read: Callable[[], A]) -> A:
        if guess is None or self._depth > 2:
            return read()
        known: A | None = self.by_spelling.get(guess[0])  # type: ignore[assignment]
        if known is not None:
            self.advance(guess.end())
            return known
        expansion = self._expansion
        known = read()
        if self.end == guess.end() and self._expansion == expansion:
            self.by_spelling[guess[0]] = known
        return known

    def type(self) -> Type:
        return self._remembered(_guess_type(self.text, self.pos), self._new_type)

    def types(self) -> list[Type]:
        """A call may list thousands, nearly all seen before."""
        types = [self.type()]
        while self.accept(","):
            match = compiled(_LISTED_TYPE).match
            while self._depth <= 2 and (found := match(self.text, self.pos)):
                known = self.by_spelling.get(found[1])
                if not isinstance(known, Type):
                    break
                types.append(known)
                self.end = self.pos = found.end()
            types.append(self.type())
        return types

    def _new_type(self) -> Type:
        start = self.pos
        self._enter()
        type = self._dialect_symbol() if self.at("!") else builtin_type(self)
        self._depth -= 1
        if not isinstance(type, Type):
            raise self.expected("a type") if self.pos == start else self.error("expected a type", start)
        return type

    def signature(self) -> FunctionType:
        start = self.pos
        type = self._remembered(_guess_signature(self.text, start), self._new_type)
        if not isinstance(type, FunctionType):
            raise self.error("expected a function type, such as (tensor<f32>) -> tensor<f32>", start)
        return type

    def dictionary(self) -> DictAttr:
        guess = _guess_dictionary(self.text, self.pos)
        if guess and self._depth <= 2 and (known := self.known_dictionary(guess[0])) is not None:
            self.advance(guess.end())
            return known
        return self._remembered(guess, self._new_dictionary)

    def known_dictionary(self, spelling: str) -> DictAttr | None:
        """One that was seen before, or holds one plain string: an export has such for each argument."""
        known = self.by_spelling.get(spelling)
        if known is None and (named := compiled(_ONE_STRING).fullmatch(spelling)):
            known = self.by_spelling[spelling] = DictAttr(((named[1], StringAttr(named[2])),))
        return known if isinstance(known, DictAttr) else None

    def _new_dictionary(self) -> DictAttr:
        entries: dict[str, Attribute] = {}
        for _ in self.items("{", "}"):
            start, expansion = self.pos, self._expansion
            guess = _guess_entry(self.text, start) if self._depth <= 2 else None
            entry = self._entries.get(guess[0]) if guess else None
            if guess and entry:
                self.advance(guess.end())
            else:
                entry = self.name(), self.attribute() if self.accept("=") else UNIT
                if guess and self.end == guess.end() and self._expansion == expansion:
                    self._entries[guess[0]] = entry
            name, value = entry
            if not name or name in entries:
                raise self.error(f"attribute '{name}' is given twice" if name else "expected a name", start)
            entries[name] = value
        return DictAttr.of(entries)

    def attribute(self) -> Attribute:
        self._enter()
        first = self.text[self.pos : self.pos + 1]
        attribute: Attribute
        if first == '"':
            attribute = StringAttr(self.string(), self.type() if self.accept(":") else None)
        elif first == "[":
            attribute = ArrayAttr(tuple([self.attribute() for _ in self.items("[", "]")]))
        elif first == "{":
            attribute = self.dictionary()
        elif first == "@":
            attribute = self.symbol()
        elif first == "#":
            attribute = self._dialect_symbol()
        elif first.isdigit() or first == "-":
            attribute = self._number()
        else:
            attribute = self._keyword_attribute()
        self._depth -= 1
        return attribute

    def symbol(self) -> SymbolRefAttr:
        names = [self.symbol_name()]
        while self.accept("::"):
            names.append(self.symbol_name())
        return SymbolRefAttr(names[0], tuple(names[1:]))

    def _number(self) -> Attribute:
        start, literal = self.pos, self.token(NUMBER, "a number")
        type = self.type() if self.accept(":") else F64 if "." in literal else I64
        if isinstance(type, FloatType):
            return FloatAttr(scalar_value(self, literal, type, start), type)
        if isinstance(type, IntegerType):
            return IntegerAttr(scalar_value(self, literal, type, start), type)
        raise self.error(f"a number cannot have type {type}", start)

    def _keyword_attribute(self) -> Attribute:
        word = self.peek_keyword()
        if word in _CONSTANTS:
            self.accept(word)
            return _CONSTANTS[word]
        if word in _BRACKETED:
            self.expect(word, "<")
            return _BRACKETED[word](self)
        if self.accept_keyword("loc"):
            return location_attribute(self)
        if self.accept_keyword("distinct"):
            self.expect("[")
            identity = self.integer()
            self.expect("]", "<")
            value = UNIT if self.at(">") else self.attribute()
            self.expect(">")
            return DistinctAttr(identity, value)
        type = self.type() if self.at(("!", "tensor")) else builtin_type(self)
        if type is None:
            raise self.expected("an attribute value")
        return type

    def define_alias(self) -> None:
        start, name = self.pos, self.token(SIGIL_NAME, "an alias name")
        if name in self.aliases or name in self.location_aliases.definitions or "." in name:
            raise self.error(
                f"alias {name} " + ("may not hold a dot" if "." in name else "is defined twice"), start
            )
        self.expect("=")
        self._deepest = self._expansion = 0
        value = self.type() if name[0] == "!" else self.attribute()
        if isinstance(value, LocationAttr):
            self.location_aliases.definitions[name] = value
            return
        self.aliases[name] = value
        self._alias_measures[name] = self._deepest, self._expansion + self.end - start
        if self._expansion > _MAX_EXPANDED_ALIAS:
            raise self.error(f"the aliases nested in {name} expand to more than a gigabyte", start)

    def _alias(self, name: str, start: int) -> Attribute:
        value = self.aliased(name)
        if value is None:
            raise UndefinedAliasError(f"alias {name} is not defined", self.location(start))
        depth, size = self._alias_measures.get(name, (1, 0))
        self._expansion += size
        self._enter(depth - 1)
        self._depth -= depth - 1
        return value

    def _dialect_symbol(self) -> Attribute:
        """An alias, or a dialect's `!name.body`, `!name<body>`, or the same with `#`."""
        start, name = self.pos, self.token(SIGIL_NAME, "a name")
        name_end = self.end
        has_brackets = self.text.startswith("<", name_end)
        prefix, dot, mnemonic = name[1:].partition(".")
        if not dot and not has_brackets:
            return self._alias(name, start)
        if not IDENTIFIER.fullmatch(prefix):
            raise self.error(f"'{prefix}' is not a dialect name", start)
        dialect = self.context.dialect(self.context.former_names.get(name[0] + prefix, prefix))
        is_type = name[0] == "!"
        if parse := dialect.provided(TYPE_PARSER) if is_type else dialect.provided(ATTRIBUTE_PARSER):
            self.advance(start + len(prefix) + 2)
            if (known := parse(self)) is not None:
                if not dot:
                    self.expect(">")
                if isinstance(known, DialectAttr) and not dot and self.accept(":"):
                    return DialectAttr(known.dialect, known.body, self.type())
                return known
        end = self.balanced_end(name_end) if has_brackets else name_end
        body = self.expand_aliases(
            mnemonic + self.text[name_end:end] if dot else self.text[name_end + 1 : end - 1]
        )
        self.advance(end)
        if is_type:
            return DialectType(dialect.name, body)
        return DialectAttr(dialect.name, body, self.type() if self.accept(":") else None, symbols_in(body))

    def expand_aliases(self, text: str) -> str:
        """Opaque text with its aliases written out, since their definitions are not printed again."""

        def expand(found: re.Match[str]) -> str:
            value = self.aliased(found[2]) if found[2] else None
            if value is None:
                return found[0]
            is_inner_location = isinstance(value, LocationAttr) and not found[1]
            return (found[1] or "") + (str(value)[len("loc(") : -1] if is_inner_location else str(value))

        pattern = rf"{STRING}|//.*|%{SUFFIX_ID}#\d+|(=\s*)?({SIGIL_NAME.pattern})(?!<)"
        return re.sub(pattern, expand, text) if self.aliases or self.location_aliases.definitions else text


# Each reads what follows `!dialect.` or `#dialect.`, or returns None to keep it as opaque text.
TYPE_PARSER = Hook[Callable[[AttributeParser], Type | None] | None]("syntax", None)
ATTRIBUTE_PARSER = Hook[Callable[[AttributeParser], Attribute | None] | None]("syntax", None)


def parse_attribute(text: str, context: Context) -> tuple[Attribute, int]:
    """A text that is one attribute or type, and how deep that nests."""
    parser = AttributeParser(Source(text), context)
    attribute = parser.attribute()
    if not parser.at_end():
        raise parser.expected("the end of the attribute")
    return attribute, parser._deepest


def symbols_in(text: str) -> tuple[SymbolRefAttr, ...]:
    """Each name that opaque text may use as a symbol."""
    if "@" not in text:
        return ()
    name = rf"@(?:{STRING}|{IDENTIFIER.pattern})"
    found: dict[SymbolRefAttr, None] = {}
    for path in re.findall(rf"{STRING}|//.*|({name}(?:::{name})*)", text):
        try:
            names = [unescape(part[2:-1]) if part[1] == '"' else part[1:] for part in re.findall(name, path)]
        except KeyError:
            continue
        if names:
            found[SymbolRefAttr(names[0], tuple(names[1:]))] = None
    return tuple(found)


def _affine(parser: AttributeParser, kind: str) -> Attribute:
    from tfcall_opt.syntax.affine_parser import affine

    return affine(parser, kind)


def _strided(parser: AttributeParser) -> Attribute:
    def size() -> str:
        return "?" if parser.accept("?") else str(parser.integer())

    strides, offset = parser.bracketed("[", size), "0"
    if parser.accept(","):
        parser.expect("offset", ":")
        offset = size()
    parser.expect(">")
    return StridedLayoutAttr(tuple(strides), offset)


_CONSTANTS = {"true": TRUE, "false": FALSE, "unit": UNIT}
_BRACKETED: dict[str, Callable[[AttributeParser], Attribute]] = {
    "dense": elements_parser.dense,
    "sparse": elements_parser.sparse,
    "dense_resource": elements_parser.dense_resource,
    "opaque": elements_parser.opaque,
    "array": elements_parser.dense_array,
    "affine_map": lambda parser: _affine(parser, "map"),
    "affine_set": lambda parser: _affine(parser, "set"),
    "strided": _strided,
}
