"""Symbols: finding them by name, finding their uses, and naming new ones."""

from __future__ import annotations

from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.types import FunctionType
from tfcall_opt.ir.verbatim import is_kept_as_text

PRIVATE = StringAttr("private")


def symbol_name(op: Operation) -> str | None:
    name = op.attrs.by_name.get("sym_name")
    if name is None and not op.info.registered:
        name = getattr(op.attrs.get(OPAQUE_PROPERTIES), "by_name", {}).get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def reference_to(symbol: Operation) -> SymbolRefAttr:
    return SymbolRefAttr(symbol.attr("sym_name", StringAttr).value)


def visibility(symbol: Operation) -> str:
    stated = symbol.get("sym_visibility", StringAttr)
    return stated.value if stated else "public"


def is_discardable(op: Operation) -> bool:
    """Whether this is a symbol that may go once nothing in its module names it."""
    return "SymbolOpInterface" in op.info.traits and visibility(op) != "public"


def function_type(function: Operation) -> FunctionType:
    return function.attr("function_type", FunctionType)


def has_body(op: Operation) -> bool:
    """Whether a pass may look inside this function: it is neither a declaration nor kept as text."""
    return op.info.is_function and bool(op.regions[0].blocks)


def symbol_users(scope: Operation) -> list[Operation]:
    """`scope` and the operations in it that name a symbol. Inner symbol tables are not entered."""
    users = [scope] if scope.attrs.symbols else []
    for region in scope.regions:
        for block in region.blocks:
            op = block.first
            while op is not None:
                if op.regions and not op.info.is_symbol_table:
                    users += symbol_users(op)
                elif op.attrs.symbols:
                    users.append(op)
                op = op.next
    return users


class SymbolTable:
    """The symbols directly inside one operation. Add and remove them through here."""

    def __init__(self, owner: Operation) -> None:
        self.owner = owner
        self.symbols: dict[str, Operation] = {}
        self.named_in_text: set[str] = set()
        self._next_suffix = 0
        for block in owner.regions[0].blocks if owner.regions else ():
            for op in block.ops():
                if (name := symbol_name(op)) is not None:
                    self.symbols.setdefault(name, op)
                if is_kept_as_text(op):
                    self.named_in_text.update([symbol.name for symbol in op.attrs.symbols])

    def insert(self, symbol: Operation, before: Operation | None = None) -> None:
        """Add a symbol, by default at the end. A name that is taken gets a suffix `_N`."""
        name = stem = symbol.attr("sym_name", StringAttr).value
        while name in self.symbols or name in self.named_in_text:
            name = f"{stem}_{self._next_suffix}"
            self._next_suffix += 1
        symbol.set("sym_name", StringAttr(name))
        self.symbols[name] = self.owner.body.insert(symbol, before)

    def erase(self, symbol: Operation) -> None:
        del self.symbols[symbol.attr("sym_name", StringAttr).value]
        symbol.erase()


class SymbolTables:
    """Each module's table, built on first use."""

    def __init__(self) -> None:
        self._tables: dict[Operation, SymbolTable] = {}

    def table(self, owner: Operation) -> SymbolTable:
        if owner not in self._tables:
            self._tables[owner] = SymbolTable(owner)
        return self._tables[owner]

    def around(self, op: Operation) -> SymbolTable | None:
        """The table in which the references on `op` are looked up."""
        owner = op.parent
        while owner is not None and not owner.info.is_symbol_table:
            owner = owner.parent
        if owner is None and op.info.is_symbol_table:
            owner = op
        return None if owner is None else self.table(owner)

    def resolve(self, user: Operation, reference: SymbolRefAttr) -> Operation | None:
        table = self.around(user)
        symbol = table.symbols.get(reference.name) if table else None
        for name in reference.nested:
            symbol = self.table(symbol).symbols.get(name) if symbol else None
        return symbol

    def may_hide(self, user: Operation, reference: SymbolRefAttr) -> bool:
        """Whether a symbol that we cannot find may be defined in text that we kept."""
        table = self.around(user)
        return table is not None and reference.name in table.named_in_text

    def callee(self, call: Operation) -> Operation | None:
        """The symbol that a direct call names; None for any other operation."""
        name = call.info.callee_attribute
        reference = call.get(name, SymbolRefAttr) if name else None
        return self.resolve(call, reference) if reference else None
