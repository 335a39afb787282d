"""Printing operations, blocks and regions as MLIR does."""

import re
from collections.abc import Container, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, Protocol

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr, spell_entries
from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Region, Value
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES, OpInfo
from tfcall_opt.ir.spelling import Attribute, quote, quote_if_needed
from tfcall_opt.ir.types import Type, spell_results
from tfcall_opt.ir.verbatim import is_kept_as_text, kept_text
from tfcall_opt.syntax.aliases import FileSpeller
from tfcall_opt.syntax.names import Names
from tfcall_opt.syntax.resources import ResourceBlob

_type_of = attrgetter("type")


class PrintOptions(NamedTuple):
    generic: bool = False
    debuginfo: bool = False
    local_scope: bool = False
    elide_above: int | None = None


def print_file(root: Operation, context: Context, options: PrintOptions) -> Iterable[str]:
    """The text of `root` with its aliases and resources, in pieces: weights are not copied to join them."""
    speller = FileSpeller(not options.local_scope, options.elide_above, context.packs_booleans)
    pieces = Printer(speller, context, options).root(root)
    if speller.wanted:
        before, after = speller.assign_aliases()
        pieces = [before, *Printer(speller, context, options).root(root), after]
    pieces += _resource_section(context, speller)
    return speller.with_weights(pieces)


class Printer:
    def __init__(self, speller: FileSpeller, context: Context, options: PrintOptions) -> None:
        self.forms = context.hook(FORM_PRINTERS)
        self.speller = speller
        self.options = options
        self.names = Names(context, uses_hints=not options.generic)
        self.pieces: list[str] = []
        self.write = self.pieces.append
        self.indent = ""
        self._default_dialect = "builtin"
        self._signatures: dict[tuple[object, ...], str] = {}
        self._generic_parts: dict[tuple[OpInfo, DictAttr], tuple[str, str, str]] = {}
        # What comes before the operands and before their types, for generic ops without a location.
        self._plain_parts: dict[tuple[OpInfo, DictAttr], tuple[str, str]] = {}

    def root(self, op: Operation) -> list[str]:
        if self.options.generic:
            self.names.name_uniquely(op)
        self._operation(op)
        return self.pieces

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.names.values.__getitem__, values))

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.speller.__getitem__, map(_type_of, values)))

    def signature(self, op: Operation) -> str:
        """Spelled once for all the ops that have it."""
        key = (len(op.results), *map(_type_of, op.operands), *map(_type_of, op.results))
        text = self._signatures.get(key)
        if text is None:
            text = self._signatures[key] = (
                f"({self.types(op.operands)}) -> {self.result_types(op.result_types)}"
            )
        return text

    def result_types(self, types: Sequence[Type]) -> str:
        return spell_results(types, self.speller)

    def dictionary(self, attrs: DictAttr, elided: Container[str] = ()) -> str:
        """A space and the attributes in braces, or nothing if there are none to print."""
        if not elided:
            return " " + self.speller[attrs] if attrs.entries else ""
        entries = [entry for entry in attrs.entries if entry[0] not in elided]
        return " " + spell_entries(entries, self.speller) if entries else ""

    def argument(self, argument: BlockArgument, attrs: DictAttr = NO_ATTRIBUTES) -> str:
        text = f"{self.names.values[argument]}: {self.speller[argument.type]}"
        if attrs.entries:
            text = f"{text} {self.speller[attrs]}"
        if self.options.debuginfo:
            text += " " + self.speller.argument_location(argument.location.resolve())
        return text

    def arguments(self, arguments: Sequence[BlockArgument], attrs: Sequence[DictAttr]) -> list[str]:
        """The same for each. An export's functions have thousands."""
        if self.options.debuginfo:
            return [*map(self.argument, arguments, attrs)]
        names, speller = self.names.values, self.speller
        return [
            f"{names[each]}: {speller[each.type]} {speller[own]}"
            if own.entries
            else f"{names[each]}: {speller[each.type]}"
            for each, own in zip(arguments, attrs, strict=True)
        ]

    def region(self, region: Region, *, entry_label: bool = True, terminator: bool = True) -> None:
        """Print a region whose arguments no custom syntax has named before."""
        if self.options.generic:
            self.blocks(region, entry_label=entry_label)
        else:
            outer = self.names.enter(region)
            self.blocks(region, entry_label=entry_label, terminator=terminator)
            self.names.leave(outer)

    def blocks(self, region: Region, *, entry_label: bool = False, terminator: bool = True) -> None:
        """Print a region between `names.enter` and `names.leave`."""
        assert region.op is not None
        outer = self.indent, self._default_dialect
        self.indent, self._default_dialect = self.indent + "  ", region.op.info.default_dialect
        self.write("{\n")
        predecessors = region.predecessors() if len(region.blocks) > 1 else {}
        for index, block in enumerate(region.blocks):
            if index:
                self.write(f"{outer[0]}{self._label(block)}{self._predecessors(predecessors[block])}\n")
            elif entry_label and (block.arguments or block.first is None):
                self.write(f"{outer[0]}{self._label(block)}\n")
            self._block_body(block.first, None if terminator else block.last)
        self.indent, self._default_dialect = outer
        self.write(self.indent + "}")

    def _label(self, block: Block) -> str:
        arguments = f"({', '.join(map(self.argument, block.arguments))})" if block.arguments else ""
        return f"{self.names.blocks[block]}{arguments}:"

    def _predecessors(self, blocks: list[Block]) -> str:
        count = "pred" if len(blocks) == 1 else f"{len(blocks)} preds"
        labels = ", ".join([self.names.blocks[block] for block in blocks])
        return f"  // {count}: {labels}" if blocks else "  // no predecessors"

    def _block_body(self, op: Operation | None, stop: Operation | None) -> None:
        """Most ops are generic, with at most one result and no regions; those are printed right here."""
        names, speller, write, indent = self.names.values, self.speller, self.write, self.indent
        plain = self._plain_parts
        while op is not None and op is not stop:
            results, operands = op.results, op.operands
            is_flat = len(results) < 2 and not op.regions and not op.successors
            parts = (plain.get((op.info, op.attrs)) or self._plain(op)) if is_flat else None
            if parts is None:
                self._operation(op)
                op = op.next
                continue
            if len(operands) == 1:
                passed, types = names[operands[0]], speller[operands[0].type]
            elif len(operands) == 2:
                first, second = operands
                passed, types = (
                    f"{names[first]}, {names[second]}",
                    f"{speller[first.type]}, {speller[second.type]}",
                )
            elif operands:
                passed, types = self.values(operands), self.types(operands)
            else:
                passed = types = ""
            if results:
                returned = speller[results[0].type]
                if returned[0] == "(":
                    returned = f"({returned})"
                write(f"{indent}{names[results[0]]} = {parts[0]}{passed}{parts[1]}{types}) -> {returned}\n")
            else:
                write(f"{indent}{parts[0]}{passed}{parts[1]}{types}) -> ()\n")
            op = op.next

    def _plain(self, op: Operation) -> tuple[str, str] | None:
        info = op.info
        if self.options.debuginfo or (self.forms[info] and not self.options.generic) or is_kept_as_text(op):
            return None
        name, properties, others = self._parts(op)
        parts = self._plain_parts[info, op.attrs] = name, f"){properties}{others} : ("
        return parts

    def _operation(self, op: Operation) -> None:
        write, info, options = self.write, op.info, self.options
        if not info.registered and is_kept_as_text(op):
            self._verbatim(kept_text(op))
            return
        if options.debuginfo and not options.local_scope:
            self.speller.note(op.location.resolve(), is_needed_early=False)
        results = op.results
        if results:
            defined = self.names.values[results[0]] if len(results) == 1 else self.names.definitions[op]
            write(f"{self.indent}{defined} = ")
        else:
            write(self.indent)
        form = None if options.generic else self.forms[info]
        if form is None or not form.fits(op):
            self.generic(op)
        else:
            is_default = info.dialect == self._default_dialect and info.name.count(".") == 1
            write(info.name.partition(".")[2] if is_default else info.name)
            form.print(self, op)
        write(f" {self.speller.op_location(op.location.resolve())}\n" if options.debuginfo else "\n")

    def generic(self, op: Operation) -> None:
        """Print an op in generic form, from its name to its type."""
        write = self.write
        name, properties, attributes = self._parts(op)
        opening = f"{name}{self.values(op.operands)})" if op.operands else name + ")"
        if op.successors:
            opening += f"[{', '.join([self.names.blocks[block] for block in op.successors])}]"
        if not op.regions:
            write(f"{opening}{properties}{attributes} : {self.signature(op)}")
            return
        before = f"{opening}{properties} ("
        for region in op.regions:
            write(before)
            self.region(region)
            before = ", "
        write(f"){attributes} : {self.signature(op)}")

    def properties_and_attributes(self, op: Operation) -> str:
        return "".join(self._parts(op)[1:])

    def _parts(self, op: Operation) -> tuple[str, str, str]:
        """A generic op's opening, its properties and its other attributes."""
        info, attrs = key = op.info, op.attrs
        parts = self._generic_parts.get(key)
        if parts is None:
            speller, inherent = self.speller, info.inherent
            own: list[tuple[str, Attribute]] = []
            others = own.copy()
            for entry in attrs.entries:
                (own if entry[0] in inherent or entry[0] == OPAQUE_PROPERTIES else others).append(entry)
            properties = own and (spell_entries(own, speller) if inherent else speller[own[0][1]])
            rest = f" {spell_entries(others, speller)}" if others else ""
            parts = self._generic_parts[key] = quote(info.name) + "(", f" <{properties}>" if own else "", rest
        return parts

    def _verbatim(self, text: str) -> None:
        self.speller.resource_keys.update(dict.fromkeys(re.findall(r'dense_resource<"?([^">]*)', text)))
        for line in text.split("\n"):
            self.write(f"{self.indent}{line}\n" if line else "\n")


class FormPrinter(Protocol):
    @property
    def attributes(self) -> Sequence[str]: ...

    def fits(self, op: Operation) -> bool: ...

    def print(self, printer: Printer, op: Operation) -> None: ...


FORM_PRINTERS = Hook[FormPrinter | None]("syntax", None)


def _resource(value: str | Blob, speller: FileSpeller) -> str:
    if isinstance(value, ResourceBlob):
        return f'"0x{value.alignment_digits()}{speller.digits(value)}"'
    return str(value)


def _resource_section(context: Context, speller: FileSpeller) -> list[str]:
    """Builtin blobs are printed only while a constant names them; what others own we cannot tell."""
    groups = []
    for group, owners in sorted(context.resources.items()):
        sections = []
        for owner, entries in owners.items():
            keys = [key for key in speller.resource_keys if key in entries] if owner == "builtin" else entries
            if lines := [f"      {quote_if_needed(key)}: {_resource(entries[key], speller)}" for key in keys]:
                sections.append(f"    {quote_if_needed(owner)}: {{\n" + ",\n".join(lines) + "\n    }")
        if sections:
            groups.append(f"  {group}: {{\n" + ",\n".join(sections) + "\n  }")
    return ["\n{-#\n", ",\n".join(groups), "\n#-}\n"] if groups else []
