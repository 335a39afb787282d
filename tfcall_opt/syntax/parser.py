"""Reading operations, blocks and regions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Region, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.locations import Location, SourceLocation
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import IDENTIFIER, Attribute
from tfcall_opt.ir.types import Type
from tfcall_opt.syntax.attribute_parser import (
    UndefinedAliasError,
)
from tfcall_opt.syntax.generic import named_op
from tfcall_opt.syntax.lines import (
    ALIASED_LOCATION,
    LINE,
    RememberedLines,
    typed_operands,
    without_alias,
)
from tfcall_opt.syntax.location_parser import location_attribute
from tfcall_opt.syntax.scanner import SUFFIX_ID, compiled
from tfcall_opt.syntax.scopes import BlockNames, ValueRef
from tfcall_opt.syntax.state import Argument, ParserState

_VALUE = re.compile(rf"%{SUFFIX_ID}(?:#[0-9]+)?")
_NEW_VALUE = re.compile(rf"%{SUFFIX_ID}")
_PLAIN_OPERANDS = re.compile(rf"\(((?:{_VALUE.pattern}(?:, {_VALUE.pattern})*+)?)\)")
_LISTED_VALUE = rf"({_VALUE.pattern}), (?=%)"
_LABEL = rf"\^{SUFFIX_ID}"
_match_results = re.compile(rf"(%{SUFFIX_ID})(?:, (%{SUFFIX_ID}))? = (?=[\"a-z])").match


class UnknownSyntaxError(OptError):
    """Custom syntax that may be valid, but that we cannot read. Some enclosing piece is kept as text."""

    def __init__(self, op_name: str, location: Location) -> None:
        super().__init__(f"the custom syntax of '{op_name}' is not known", location)
        self.op_name = op_name
        # What the function around it had declared by then: its name and type.
        self.header: dict[str, Attribute] = {}


class OpState:
    """An operation being read. Forms fill it in; operands and their types go in the op's own order."""

    __slots__ = (
        "attrs",
        "info",
        "location",
        "operand_types",
        "operands",
        "regions",
        "result_types",
        "successors",
    )

    def __init__(self, info: OpInfo, location: SourceLocation) -> None:
        self.info = info
        self.location = location
        self.operands: list[ValueRef] = []
        self.operand_types: list[Type] = []
        self.result_types: list[Type] = []
        self.attrs: dict[str, Attribute] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []

    def error(self, message: str) -> OptError:
        return OptError(f"'{self.info.name}' {message}", self.location)


class Parser(ParserState):
    def __init__(self, source: Source, context: Context) -> None:
        super().__init__(source, context)
        self.labels = BlockNames(self)
        self.default_dialect = "builtin"
        # Whether forms may leave out structure that the first pass would only remove.
        self.may_lift = False
        self.forms = context.hook(FORM_PARSERS)
        self.lines = RememberedLines(self)
        self._custom_ops: dict[tuple[str, str], OpInfo] = {}

    def operand(self) -> ValueRef:
        start = self.pos
        return self.token(_VALUE, "a value, such as %0"), start

    def operands(self) -> list[ValueRef]:
        """Any number of values with commas between. A comma before anything else is left unread."""
        found = []
        while self.at("%"):
            found.append(self.operand())
            end = self.end
            if not self.accept(",") or not self.at("%"):
                self.advance(end)
                break
            while listed := compiled(_LISTED_VALUE).match(self.text, self.pos):
                found.append((listed[1], self.pos))
                self.end = self.pos = listed.end()
        return found

    def new_value(self) -> ValueRef:
        start = self.pos
        return self.token(_NEW_VALUE, "a name for a value, such as %0"), start

    def argument(self) -> Argument:
        name = self.new_value()
        self.expect(":")
        return name, self.type(), self.trailing_location(self.location(name[1]))

    def successor(self) -> Block:
        start = self.pos
        return self.labels.use(self.token(compiled(_LABEL), "a block, such as ^bb1"), start)

    def optional_dictionary(self) -> DictAttr:
        return self.dictionary() if self.at("{") and not self.at("{-#") else NO_ATTRIBUTES

    def trailing_location(self, location: SourceLocation) -> SourceLocation:
        """Read a `loc(...)` into `location`, if there is one."""
        if not self.at("loc"):
            return location
        if aliased := self.match(ALIASED_LOCATION):
            location.alias = self.location_aliases.use(aliased[1], aliased.start(1) - 1)
        elif self.accept_keyword("loc"):
            start, depth = self.pos, self._depth
            try:
                location.attribute = location_attribute(self)
            except UndefinedAliasError:
                self._depth = depth
                self.deferred_locations.append((location, start))
                self.advance(self.balanced_end(start))
        return location

    def region(self, owner: OpInfo, arguments: Sequence[Argument] = ()) -> Region:
        if self.region_depth >= MAX_REGION_DEPTH:
            raise self.error(f"regions may nest at most {MAX_REGION_DEPTH} deep")
        self.expect("{")
        region, visible = Region(), len(self.values.visible)
        outer = self.labels, self.default_dialect, self.region_depth
        self.labels, self.default_dialect = BlockNames(self), owner.default_dialect
        self.region_depth += 1
        try:
            if arguments and self.at("^"):
                raise self.error("the entry block cannot have a label: its arguments are already named")
            while not self.at("}") or (arguments and not region.blocks):
                block = self._block_header(() if region.blocks else arguments)
                region.insert([block])
                if owner.is_symbol_table:
                    self.symbol_table_body(block)
                else:
                    self._block_body(block)
            self.labels.check_all_defined()
        finally:
            self.labels, self.default_dialect, self.region_depth = outer
            self.values.forget_since(visible)
        self.advance(self.pos + 1)
        return region

    def _block_header(self, arguments: Sequence[Argument]) -> Block:
        start = self.pos
        if self.at("^"):
            label = self.token(compiled(_LABEL), "a block label")
            block = self.labels.define(label, start)
            arguments = self._block_arguments() if self.at("(") else ()
            self.expect(":")
        else:
            block = Block()
        define, defined = self.values.define, block.arguments
        for name, type, location in arguments:
            argument = BlockArgument(type, block, len(defined), location)
            defined.append(argument)
            define(name, argument)
        return block

    def _block_arguments(self) -> list[Argument]:
        arguments: list[Argument] = []
        for _ in self.items("(", ")"):
            self.lines.arguments(arguments)
            arguments.append(self.argument())
        return arguments

    def symbol_table_body(self, block: Block) -> None:
        self._block_body(block)

    def _block_body(self, block: Block) -> None:
        while True:
            if not self.values.awaited:
                self.lines.read(block)
            if self.text.startswith(("}", "^"), self.pos):
                return
            block.insert(self.operation(), None)

    def operation(self) -> Operation:
        start, define = self.pos, self.values.define
        if usual := _match_results(self.text, start):
            self.end = self.pos = usual.end()
        groups = () if usual else self._result_groups()
        op = self.generic_operation() if self.text.startswith('"', self.pos) else self._custom_operation()
        results = op.results
        named = usual.lastindex if usual else sum([count for _, count in groups]) or len(results)
        if named != len(results):
            raise self.error(f"'{op.name}' has {len(results)} results, but {named} are named", start)
        if usual:
            define((usual[1], start), results[0])
            if named == 2:
                define((usual[2], usual.start(2)), results[1])
            return op
        remaining = iter(results)
        for (name, offset), count in groups:
            for index in range(count):
                define((f"{name}#{index}" if index else name, offset), next(remaining))
            if count > 1:
                self.values.visible[f"{name}#0"] = self.values.visible[name]
        return op

    def _result_groups(self) -> Sequence[tuple[ValueRef, int]]:
        if not self.at("%"):
            return ()
        groups = self.separated(lambda: (self.new_value(), self.integer() if self.accept(":") else 1))
        for (_, offset), count in groups:
            if count < 1:
                raise self.error("a name stands for at least one result", offset)
        self.expect("=")
        return groups

    def wrapped_operation(self) -> Operation:
        """A generic op that custom syntax holds in a region of its own, without braces."""
        self.region_depth += 1
        try:
            if self.region_depth > MAX_REGION_DEPTH:
                raise self.error(f"regions may nest at most {MAX_REGION_DEPTH} deep")
            return self.generic_operation()
        finally:
            self.region_depth -= 1

    def generic_operation(self) -> Operation:
        location = SourceLocation(self.source, self.pos)
        line = LINE.match(self.text, self.pos)
        line = line if line and line[2] else None
        template = line and self.lines.templates.get((line[2], line[4]))
        if line and template and not line[1]:
            operands = typed_operands(self.values.visible, line[3], template[2])
            if operands is not None:
                self.end, self.pos = line.end(4), line.end()
                return Operation(template[0], operands, template[3], template[1], location)
        if line and not line[1] and line[2] in self.lines.ops:
            info, self.pos = self.lines.ops[line[2]], line.start(3) - 1
        else:
            name = self.string()
            info = self.lines.ops[name] = self.generic_info(name, location)
        operands_start, plain_list = self.pos, self.match(_PLAIN_OPERANDS)
        references = None if plain_list else self.bracketed("(", self.operand)
        operands_end = self.end
        successors = self.bracketed("[", self.successor) if self.at("[") else ()
        properties = None
        if self.accept("<"):
            properties = self.dictionary() if self.at("{") else self.attribute()
            self.expect(">")
        regions = []
        for _ in self.items("(", ")") if self.at("(") else ():
            regions.append(self.region(info))
        if len(regions) == 1 and not info.is_symbol_table and not info.is_isolated:
            self.lines.ops_with_regions.add(info.name)
        attrs = self.all_attributes(info, properties, self.optional_dictionary(), location)
        if not self.accept(":"):
            raise self.expected("':'")
        signature = self.signature()
        if line and operands_end == line.start(4) and not regions and not successors:
            kind = without_alias(line[4])
            if self.end == operands_end + len(kind):
                self.lines.templates[line[2], kind] = info, attrs, signature.inputs, signature.results
        operands = (
            typed_operands(self.values.visible, plain_list[1], signature.inputs) if plain_list else None
        )
        if operands is None:
            if references is None:
                references = [
                    (v[0], v.start()) for v in _VALUE.finditer(self.text, operands_start, operands_end)
                ]
            operands = self._resolve(references, signature.inputs, info, location)
        self.trailing_location(location)
        return Operation(info, operands, signature.results, attrs, location, regions or (), successors)

    def generic_info(self, name: str, location: Location) -> OpInfo:
        return named_op(self.context, name, location)

    def custom_info(self, name: str, location: Location) -> OpInfo:
        """The op that a bare name stands for. Raises unless we can read its custom form."""
        context = self.context
        if "." not in name and self.default_dialect:
            info = context.dialect(self.default_dialect).op(name)
            if info.registered:
                return info
        name = context.former_names.get(name, name)
        if "." not in name:
            raise OptError(f"'{name}' is not an operation; this line is not MLIR", location)
        info = context.op_info(name)
        dialect = context.dialect_of(info)
        if self.forms[info]:
            return info
        if dialect.is_foreign or (info.registered and dialect.has_unknown_forms):
            raise UnknownSyntaxError(name, location)
        if info.registered or dialect.allows_unknown_ops:
            raise OptError(f"'{name}' has no custom form; write it as \"{name}\"(...)", location)
        raise OptError(f"dialect '{dialect.name}' has no operation '{name}'", location)

    def _custom_operation(self) -> Operation:
        start = self.pos
        location, word = SourceLocation(self.source, start), IDENTIFIER.match(self.text, start)
        if word is None:
            raise (
                self.expected("'}'")
                if self.at_end()
                else self.error("expected an operation; this is not MLIR")
            )
        key = self.default_dialect, word[0]
        info = self._custom_ops.get(key) or self._custom_ops.setdefault(
            key, self.custom_info(key[1], location)
        )
        self.advance(word.end())
        state = OpState(info, location)
        parse = self.forms[info]
        assert parse is not None
        parse(self, state)
        info, location, attrs = state.info, state.location, NO_ATTRIBUTES
        operands: Sequence[Value] = ()
        if state.operands or state.operand_types:
            operands = self._resolve(state.operands, state.operand_types, info, location)
        if state.attrs or info.inherent:
            attrs = self.all_attributes(info, None, DictAttr.of(state.attrs), location)
        if self.text.startswith("loc", self.pos):
            self.trailing_location(location)
        return Operation(
            info, operands, state.result_types, attrs, location, state.regions or (), state.successors or ()
        )

    def _resolve(
        self, references: Sequence[ValueRef], types: Sequence[Type], info: OpInfo, location: Location
    ) -> list[Value]:
        if len(references) != len(types):
            raise OptError(
                f"'{info.name}' has {len(references)} operands, but types for {len(types)}", location
            )
        return [*map(self.values.use, references, types)]


# Reads what follows the name of an op in custom form.
FORM_PARSERS = Hook[Callable[[Parser, OpState], None] | None]("syntax", None)
