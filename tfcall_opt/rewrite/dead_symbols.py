"""Removing the symbols that nothing live names."""

from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import SymbolTables, is_discardable, symbol_name, symbol_users, visibility


def erase_dead_symbols(root: Operation, symbols: SymbolTables) -> int:
    """Returns how many went."""
    live: set[Operation] = set()
    pending = [root]
    modules = []
    while pending:
        op = pending.pop()
        if op in live:
            continue
        live.add(op)
        if op.info.is_symbol_table:
            modules.append(op)
            pending += [child for child in op.body if not _may_go(child, root)]
            table = symbols.table(op).symbols
            pending += [table[reference.name] for reference in op.attrs.symbols if reference.name in table]
        for user in [op] if op.info.is_symbol_table else symbol_users(op):
            for reference in user.attrs.symbols:
                table = (symbols.around(user) or symbols.table(root)).symbols
                for name in (reference.name, *reference.nested):
                    if name not in table:
                        break
                    pending.append(table[name])
                    table = symbols.table(table[name]).symbols if reference.nested else table
    dead = [(module, op) for module in modules for op in module.body if op not in live]
    for module, op in dead:
        symbols.table(module).erase(op)
    return len(dead)


def _may_go(op: Operation, root: Operation) -> bool:
    if not is_discardable(op) or symbol_name(op) is None:
        return False
    # A `nested` symbol can be named from the modules around its own, which we see only from the top.
    return visibility(op) == "private" or root.parent is None
