"""Reading pipeline text and pass options. Only this module imports lark, and only on first use."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.limits import MAX_ATTRIBUTE_DEPTH
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source
from tfcall_opt.pipeline.spec import NestSpec, PassSpec, Pipeline, RawOption

if TYPE_CHECKING:
    from lark import Lark

_FORMER_ANCHORS = {"func": "func.func", "builtin.func": "func.func", "module": "builtin.module"}
# The usual option. Loading lark for it would add a tenth to the conversion of a network.
_ONE_WORD = re.compile(r"([\w.-]+)=([\w.:/?*-]+)")
_TERMINALS = {"NAME": "a name", "WORD": "a value", "QUOTED": "a value", "$END": "the end"}


def parse_pipeline(text: str) -> Pipeline:
    reader = _Reader(text, "<pipeline>")
    return reader.pipeline(reader.parse("pipeline"))


def parse_options(text: str) -> dict[str, RawOption]:
    """Read `a=1 b=2`, with or without braces around it."""
    reader = _Reader(text[1:-1] if text.startswith("{") and text.endswith("}") else text, "<options>")
    if plain := _ONE_WORD.fullmatch(reader.source.text):
        return {plain[1]: RawOption(plain[2], (plain[2],), reader.at(0))}
    return reader.options(reader.parse("options"))


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", start=["pipeline", "options", "list"])


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self.source = Source(text, name)

    def at(self, offset: int) -> SourceLocation:
        return SourceLocation(self.source, offset)

    def parse(self, start: str) -> Any:
        from lark import UnexpectedCharacters, UnexpectedToken

        text = self.source.text
        try:
            return _parser().parse(text, start)
        except UnexpectedCharacters as error:
            raise OptError(f"unexpected {error.char!r}", self.at(error.pos_in_stream or 0)) from None
        except UnexpectedToken as error:
            names = {name for name in error.accepts or error.expected if name != "_SPACE"}
            words = sorted(
                {_TERMINALS.get(n) or repr(_parser().get_terminal(n).pattern.value) for n in names}
            )
            offset = len(text) if error.token.type == "$END" else error.token.start_pos or 0
            raise OptError(f"expected {' or '.join(words)}", self.at(offset)) from None

    def pipeline(self, tree: Any, depth: int = 0) -> Pipeline:
        steps: list[PassSpec | NestSpec] = []
        for step in tree.children:
            name, *inside = step.children
            location = self.at(name.start_pos)
            if depth > MAX_ATTRIBUTE_DEPTH:
                raise OptError(f"a pipeline may nest at most {MAX_ATTRIBUTE_DEPTH} deep", location)
            if step.data == "nest_step":
                steps.append(
                    NestSpec(
                        _FORMER_ANCHORS.get(name, str(name)), self.pipeline(inside[0], depth + 1), location
                    )
                )
            else:
                steps.append(PassSpec(str(name), self.options(inside[0]) if inside else {}, location))
        return Pipeline(steps)

    def options(self, tree: Any) -> dict[str, RawOption]:
        options = {}
        for option in tree.children:
            name, *rest = option.children
            items = rest[1].children if len(rest) == 2 else []
            text = (
                self.unwrapped(items[0])
                if len(items) == 1
                else ",".join(["".join(i.children) for i in items])
            )
            if len(items) == 1 and items[0].children[0] == "{":
                items = _Reader(text, self.source.name).parse("list").children
            values = tuple(filter(None, map(self.unwrapped, items)))
            options[str(name)] = RawOption(text if rest else None, values, self.at(name.start_pos))
        return options

    def unwrapped(self, item: Any) -> str:
        """An item without the quotes or braces around the whole of it."""
        tokens, text = item.children, "".join(item.children)
        is_quoted = len(tokens) == 1 and tokens[0].type == "QUOTED"
        return text[1:-1] if is_quoted or (tokens[0], tokens[-1]) == ("{", "}") else text
