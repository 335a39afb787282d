"""Reading a whole file: aliases, resources, the outer module, and the pieces that are kept as text."""

from __future__ import annotations

import re

from tfcall_opt.ir.attributes import UNIT
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.ir.location_attributes import FileLoc
from tfcall_opt.ir.locations import SourceLocation
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.verbatim import is_kept_as_text, keep_as_text, kept_text, revise_text
from tfcall_opt.syntax.attribute_parser import symbols_in
from tfcall_opt.syntax.location_parser import location_attribute
from tfcall_opt.syntax.parser import Parser, UnknownSyntaxError
from tfcall_opt.syntax.resources import DIALECT_GROUP, EXTERNAL_GROUP
from tfcall_opt.syntax.scanner import STRING

_ALIAS_OR_RESOURCES = r"[#!][\w$.-]+\s*=|\{-#"
_NEXT_OPERATION = (
    rf'%|"[^"\n]*"\(|(?:module|func)\b|[A-Za-z_]\w*\.[\w$.]+(?![\w$.]|\s*=)|{_ALIAS_OR_RESOURCES}'
)
_MODULE = ("module", "builtin.module", '"builtin.module"')


def parse_file(source: Source, context: Context, *, may_lift: bool = False) -> Operation:
    """The file's module, or a new one around its operations. It is not verified yet.

    With `may_lift`, the caller's first pass lifts every graph, so the text of the result must not be shown.
    """
    parser = _FileParser(source, context)
    parser.may_lift = may_lift
    try:
        root = parser.file()
    except RecursionError:
        raise parser.error("regions and attributes together nest too deep here") from None
    context.adopt(root)
    return root


class _FileParser(Parser):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source, context)
        self._verbatim: list[Operation] = []
        self._first_operation = 0

    def file(self) -> Operation:
        block = Block()
        while not self.at_end():
            if self.at(("#", "!")):
                if not (self.at("#") and self.location_aliases.read_definitions(self, self.aliases)):
                    self.define_alias()
            elif self.accept("{-#"):
                self._resources()
            else:
                # Unless this is the module itself, it will be inside one.
                self.region_depth = 0 if self.at(_MODULE) else 1
                self._top_level_operation(block)
        self.values.check_all_defined()
        self.labels.check_all_defined()
        # Reading an alias that is no location gives the right error.
        undefined = self.location_aliases.undefined()
        for location, offset in sorted(undefined + self.deferred_locations, key=lambda use: use[1]):
            self.advance(offset)
            location.attribute = location_attribute(self)
        for op in self._verbatim:
            text = self.expand_aliases(kept_text(op))
            revise_text(op, text, symbols_in(text))
        module = self.context.op_info("builtin.module")
        only = block.first if block.first is block.last else None
        if only and (only.info is module or (is_kept_as_text(only) and "is_module" in only.attrs)):
            only.detach()
            return only
        location = SourceLocation(self.source, 0, FileLoc(self.source.name, 0, 0, 0, 0))
        return Operation(module, location=location, regions=[Region(block)])

    def _top_level_operation(self, block: Block) -> None:
        if block.first is None:
            self._first_operation = self.pos
        try:
            block.append(self._operation_or_text())
        except UnknownSyntaxError as unknown:
            # It shares values with the operations around it, so all of them stay as text.
            blamed = self.pos
            for op in block:
                op.detach()
            self.values.forget_since(0)
            self.values.awaited.clear()
            self.advance(self._first_operation)
            block.append(self._keep_as_text(unknown, _ALIAS_OR_RESOURCES, {}))
            if self.end < blamed:
                raise

    def symbol_table_body(self, block: Block) -> None:
        while not self.at(("}", "^")):
            block.append(self._operation_or_text())

    def _operation_or_text(self) -> Operation:
        start, awaited = self.pos, bool(self.values.awaited)
        try:
            return self.operation()
        except UnknownSyntaxError as unknown:
            if self.text.startswith("%", start) or self.values.visible or awaited:
                raise
            self.values.awaited.clear()
            header, unknown.header = unknown.header, {}
            self.advance(start)
            if self.at(_MODULE):
                header = {"is_module": UNIT}
            return self._keep_as_text(unknown, _NEXT_OPERATION, header)

    def _keep_as_text(
        self, unknown: UnknownSyntaxError, stop: str, header: dict[str, Attribute]
    ) -> Operation:
        start = self.pos
        end = self._text_end(stop)
        margin = len(self.source.line_around(start)[0])
        text = re.sub(rf"\n[ \t]{{0,{margin}}}", "\n", self.text[start:end])
        self._check_op_names(start, end)
        self._verbatim.append(keep_as_text(text, unknown.op_name, header, unknown.diagnostic.location))
        self.advance(end)
        return self._verbatim[-1]

    def _text_end(self, stop: str) -> int:
        """Where the text from here ends: outside all brackets, before a line that matches `stop`."""
        tokens = re.compile(rf'//.*|(\n\s*(?={stop}))|{STRING}|[][(){{}}]|[^][(){{}}\s"/]+|\S')
        openers: list[int] = []
        end = self.pos
        for token in tokens.finditer(self.text, self.pos):
            if not openers and (token[1] or token[0] == "}"):
                break
            if token[0] in ("(", "[", "{"):
                openers.append(token.start())
            elif token[0] in (")", "]", "}") and (
                not openers or self.text[openers.pop()] + token[0] not in "()[]{}"
            ):
                raise self.error(f"unbalanced '{token[0]}'", token.start())
            elif token[0] == '"':
                raise self.error("this string is not closed on its line", token.start())
            if not token[1] and not token[0].startswith("//"):
                end = token.end()
        if openers:
            raise self.error(f"this '{self.text[openers[-1]]}' is never closed", openers[-1])
        return end

    def _check_op_names(self, start: int, end: int) -> None:
        """Even in text that we keep, a misspelt op of a dialect that we know is an error."""
        starts = re.compile(r'(?m)^[ \t]*(?:%[^=\n]*=[ \t]*)?"?([a-z_]\w*\.[\w.]+)(?![\w.]|"?\s*[=,}])')
        for found in starts.finditer(self.text, start, end):
            self.generic_info(found[1], self.location(found.start(1)))

    def _resources(self) -> None:
        while not self.accept("#-}"):
            group = self.context.resources.setdefault(self.keyword(DIALECT_GROUP, EXTERNAL_GROUP), {})
            self.expect(":")
            for _ in self.items("{", "}"):
                entries = group.setdefault(self.name(), {})
                self.expect(":")
                for _ in self.items("{", "}"):
                    key = self.name()
                    self.expect(":")
                    start = self.pos
                    self.string() if self.at('"') else self.keyword("true", "false")
                    entries[key] = self.text[start : self.end]
            if not self.at("#-}"):
                self.expect(",")
