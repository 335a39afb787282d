"""Reading lines of a kind that was seen before.

A model repeats a few hundred kinds of line. Once the parser has read one, all that follows its operands,
short of its location, is remembered by spelling, and the next such line costs one regular expression and
one look-up. Whatever is new, unusual or wrong is left to the parser.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.location_attributes import UNKNOWN_LOC
from tfcall_opt.ir.locations import UNKNOWN, Location, SourceLocation
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import FunctionType, Type
from tfcall_opt.syntax.attribute_parser import DICTIONARY_SPELLING, TENSOR_SPELLING
from tfcall_opt.syntax.scanner import SUFFIX_ID, compiled
from tfcall_opt.syntax.state import Argument, ParserState

_LINE_END = r'([^\n]{1,2000}+)\n[ \n]*+(?=[%"}^a-km-z])'
# The groups are the op's name, its operands and the rest of the line.
_GENERIC_LINE = rf'"([^"\\\n]++)"\(([^)\n]*+)\){_LINE_END}'
# The empty alternative keeps `finditer` from skipping ahead. It is quicker than a match for each line.
LINE = re.compile(rf"(?:(%{SUFFIX_ID}) = )?+{_GENERIC_LINE}|")
_WRAPPED_LINE = rf"(?:(%{SUFFIX_ID}), )?(%{SUFFIX_ID}) = ([a-z_. ]++){_GENERIC_LINE}"
_REGION_OPENING = rf'(%{SUFFIX_ID})(:2)? = "([^"\\\n]++)"\(([^)\n]*+)\) \(\{{\n *+'
_REGION_CLOSING = rf"\}}\)(?! <){_LINE_END}"
ALIASED_LOCATION = re.compile(rf"loc\((#{SUFFIX_ID})\)")
_PARTS = rf"(?: <({DICTIONARY_SPELLING})>)?(?: ({DICTIONARY_SPELLING}))? : (.*)"
_ARGUMENT = (
    rf"(%{SUFFIX_ID}): ({TENSOR_SPELLING})(?: ({DICTIONARY_SPELLING}))?"
    rf"(?: loc\((unknown|#{SUFFIX_ID})\))?, (?=%)|"
)

# What a generic op's line says after its operands: op, attributes, operand types and result types.
_Template = tuple[OpInfo, DictAttr, Sequence[Type], Sequence[Type]]
_Signature = tuple[list[Argument], dict[str, Attribute]]
_MAX_HEADER = 1 << 16


class RememberedLines:
    def __init__(self, parser: ParserState) -> None:
        self._parser = parser
        self.ops: dict[str, OpInfo] = {}
        self.ops_with_regions: set[str] = set()
        self.templates: dict[tuple[str, str], _Template] = {}
        # By spelling, with where each was read.
        self._signatures: dict[str, tuple[int, _Signature]] = {}
        # By the words before the quoted name: adds an op to a block, and gives its results and one more.
        self.wrappers: dict[str, Callable[[Operation, Block], Sequence[Value]]] = {}

    def read(self, block: Block) -> None:
        self._plain(block)
        if self.wrappers:
            self._wrapped(block)
        if self.ops_with_regions:
            self._with_region(block)

    def _plain(self, block: Block) -> None:
        """Read on while each line is a kind that was seen before, with operands that are in order."""
        parser = self._parser
        text, source, templates, visible = parser.text, parser.source, self.templates, parser.values.visible
        last, previous = block.last, None
        for line in LINE.finditer(text, parser.pos):
            result, name, operand_text, rest = line.groups()
            if name is None:
                break
            template, alias = templates.get((name, rest)), None
            if template is None:
                template, alias = self._look_closer(name, rest, line.end(4))
            if template is None or result in visible:
                break
            info, attrs, inputs, outputs = template
            only = visible.get(operand_text)
            if only is not None and len(inputs) == 1 and only.type is inputs[0]:
                operands: Sequence[Value] | None = (only,)
            else:
                operands = typed_operands(visible, operand_text, inputs)
            if operands is None or len(outputs) != (result is not None):
                break
            location = SourceLocation(source, line.start(2) - 1)
            if alias is not None:
                location.alias = alias
            op = Operation(info, operands, outputs, attrs, location)
            if result is not None:
                visible[result] = op.results[0]
            # This is `block.append`, written out.
            op.block, op.prev = block, last
            if last is None:
                block.first = op
            else:
                last.next = op
            last, previous = op, line
        if previous:
            parser.end, parser.pos, block.last = previous.end(4), previous.end(), last

    def _wrapped(self, block: Block) -> None:
        """The same for lines on which custom syntax does nothing but wrap one generic op."""
        parser = self._parser
        text, source, templates, visible = parser.text, parser.source, self.templates, parser.values.visible
        match = compiled(_WRAPPED_LINE).match
        while parser.region_depth < MAX_REGION_DEPTH and (line := match(text, parser.pos)):
            first, last, prefix, name, operand_text, rest = line.groups()
            wrap = self.wrappers.get(prefix)
            template, alias = templates.get((name, rest)), None
            if template is None:
                template, alias = self._look_closer(name, rest, line.end(6))
            if wrap is None or template is None or first in visible or last in visible or first == last:
                return
            info, attrs, inputs, outputs = template
            operands = typed_operands(visible, operand_text, inputs)
            if operands is None or len(outputs) != (first is not None):
                return
            location = SourceLocation(source, line.start(4) - 1)
            location.alias = alias
            results = wrap(Operation(info, operands, outputs, attrs, location), block)
            if first is not None:
                visible[first] = results[0]
            visible[last] = results[-1]
            parser.end, parser.pos = line.end(6), line.end()

    def _with_region(self, block: Block) -> None:
        """The same for ops with one or two results, and one region of nothing but plain lines."""
        parser = self._parser
        text, source, values, visible = parser.text, parser.source, parser.values, parser.values.visible
        match_opening, match_closing = compiled(_REGION_OPENING).match, compiled(_REGION_CLOSING).match
        while parser.region_depth < MAX_REGION_DEPTH and (opening := match_opening(text, parser.pos)):
            result, is_pair, name, operand_text = opening.groups()
            if name not in self.ops_with_regions or result in visible:
                return
            body, outer_names, end = Block(), len(visible), parser.end
            parser.pos = opening.end()
            self._plain(body)
            values.forget_since(outer_names)
            closing = match_closing(text, parser.pos) if body.first else None
            template, alias = self._look_closer(name, closing[1], closing.end(1)) if closing else (None, None)
            operands = typed_operands(visible, operand_text, template[2]) if template else None
            if not closing or not template or operands is None or len(template[3]) != (2 if is_pair else 1):
                for op in body.ops():
                    op.discard()
                parser.end, parser.pos = end, opening.start()
                return
            location = SourceLocation(source, opening.start(3) - 1)
            location.alias = alias
            op = block.insert(
                Operation(template[0], operands, template[3], template[1], location, (Region(body),)), None
            )
            visible[result] = op.results[0]
            if is_pair:
                visible[result + "#0"], visible[result + "#1"] = op.results
            parser.end, parser.pos = closing.end(1), closing.end()

    def _look_closer(self, name: str, rest: str, line_end: int) -> tuple[_Template | None, Location | None]:
        """The template of a line that is not remembered as a whole, and the alias of its location."""
        kind, _, last_word = rest.rpartition(" ")
        if found := ALIASED_LOCATION.fullmatch(last_word):
            template = self.templates.get((name, kind)) or self._template_from_parts(name, kind)
            opening = line_end - len(last_word) + len("loc")
            return template, self._parser.location_aliases.use(found[1], opening) if template else None
        return self.templates.get((name, rest)) or self._template_from_parts(name, rest), None

    def _template_from_parts(self, name: str, rest: str) -> _Template | None:
        """A new kind of line often combines an op, dictionaries and a signature that were seen before."""
        parser = self._parser
        info, parts, known = self.ops.get(name), compiled(_PARTS).match(rest), parser.by_spelling
        if info is None or parts is None:
            return None
        properties = known.get(parts[1]) if parts[1] else None
        plain, signature = known.get(parts[2]) if parts[2] else NO_ATTRIBUTES, known.get(parts[3])
        if (
            not isinstance(plain, DictAttr)
            or not isinstance(signature, FunctionType)
            or (parts[1] and properties is None)
        ):
            return None
        attrs = parser.all_attributes(info, properties, plain, UNKNOWN)
        template = self.templates[name, rest] = info, attrs, signature.inputs, signature.results
        return template

    def signature(self, read: Callable[[], _Signature]) -> _Signature:
        """A function's arguments, and what they and its results say. The blocks of a network repeat these."""
        parser = self._parser
        text, start, source = parser.text, parser.pos, parser.source
        line = text[start : text.find("\n", start, start + _MAX_HEADER) + 1]
        spelling = line.partition(" attributes {")[0].removesuffix(" {\n")
        if known := self._signatures.get(spelling):
            shift = start - known[0]
            parser.advance(start + len(spelling))
            arguments, attrs = known[1]
            return [
                ((name, offset + shift), type, SourceLocation(source, offset + shift))
                for (name, offset), type, _ in arguments
            ], attrs
        found = read()
        if parser.end == start + len(spelling) and not compiled(r"\bloc\b").search(spelling):
            self._signatures[spelling] = start, found
        return found

    def arguments(self, arguments: list[Argument], attrs: list[DictAttr] | None = None) -> None:
        """Add each `%name: type {attributes}, ` while those types and attributes were seen before."""
        parser = self._parser
        source, known, end = parser.source, parser.by_spelling, parser.pos
        for found in compiled(_ARGUMENT).finditer(parser.text, end):
            name, type_text, attrs_text, written = found.groups()
            if name is None:
                break
            type = known.get(type_text)
            own = known.get(attrs_text) if attrs_text else NO_ATTRIBUTES
            if own is None:
                own = parser.known_dictionary(attrs_text)
            if not isinstance(type, Type) or not isinstance(own, DictAttr) or (attrs_text and attrs is None):
                break
            location = SourceLocation(source, end, UNKNOWN_LOC if written == "unknown" else None)
            if written and written != "unknown":
                location.alias = parser.location_aliases.use(written, found.start(4) - 1)
            arguments.append(((name, end), type, location))
            if attrs is not None:
                attrs.append(own)
            end = found.end()
        if end != parser.pos:
            parser.end = parser.pos = end


def without_alias(rest: str) -> str:
    """A line's end without its `loc(#alias)`, if it has one."""
    kind, _, last_word = rest.rpartition(" ")
    return kind if ALIASED_LOCATION.fullmatch(last_word) else rest


def typed_operands(visible: dict[str, Value], operand_text: str, types: Sequence[Type]) -> list[Value] | None:
    """The operands of a remembered line, if they are plainly spelled, defined and of the right types."""
    try:
        if len(types) == 1:
            only = visible[operand_text]
            return [only] if only.type is types[0] else None
        if len(types) == 2:
            left, _, right = operand_text.partition(", ")
            first, second = visible[left], visible[right]
            return [first, second] if first.type is types[0] and second.type is types[1] else None
        if not operand_text:
            return None if types else []
        operands = [visible[name] for name in operand_text.split(", ")]
    except KeyError:
        return None
    return operands if tuple([operand.type for operand in operands]) == types else None
