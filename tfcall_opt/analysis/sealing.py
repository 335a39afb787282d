"""Functions that the runtime differentiates. No pass may edit them: equal values can have other gradients."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tfcall_opt.analysis.callgraph import functions_in, named_symbols
from tfcall_opt.ir.attributes import ArrayAttr, StringAttr
from tfcall_opt.ir.cloning import clone_region
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Region
from tfcall_opt.ir.symbols import has_body, symbol_users

# On a function while it lacks its body: a key to that body, the symbols that it names, and its shared names.
SEALED = "tfcall.sealed"


def differentiated_functions(module: Operation, context: Context) -> dict[Operation, None]:
    """With all that they reach."""
    found: dict[Operation, None] = {}
    may_have_any = "tf" in context.dialects and context.dialects["tf"].has_met("SymbolicGradient")
    users = module.find("tf.SymbolicGradient") if may_have_any else []
    for user in users:
        for function in filter(has_body, named_symbols(user, context.symbols)):
            if function not in found:
                found[function] = None
                users += symbol_users(function)
    return found


def sealed_names(function: Operation) -> list[str]:
    """The names of the variables and tables that a function's hidden body may use."""
    mark = function.get(SEALED, ArrayAttr)
    return [item.value for item in mark.items[1:] if isinstance(item, StringAttr)] if mark else []


@contextmanager
def sealed(module: Operation, context: Context) -> Iterator[None]:
    """Meanwhile those functions are declarations, which every pass knows to leave alone."""
    bodies: dict[object, Region] = {}
    for function in differentiated_functions(module, context):
        key = StringAttr(str(len(bodies)))
        named = [symbol for user in symbol_users(function) for symbol in user.attrs.symbols]
        shared = [name for op in function.walk() if (name := op.get("shared_name", StringAttr))]
        function.attrs = function.attrs.updated({SEALED: ArrayAttr((key, *dict.fromkeys([*named, *shared])))})
        bodies[key] = Region(*function.regions[0].take_blocks())
    if bodies:
        context.forget_analyses()
    try:
        yield
    finally:
        # A pass may have copied a declaration.
        for function in functions_in(module) if bodies else ():
            if mark := function.get(SEALED, ArrayAttr):
                function.regions[0].insert(clone_region(bodies[mark[0]]).take_blocks())
                function.attrs = function.attrs.without(SEALED)
        if bodies:
            context.forget_analyses()
