"""Who calls whom, and how often each function is named."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.symbols import SymbolTables, is_discardable, symbol_users
from tfcall_opt.ir.verbatim import words_in

N = TypeVar("N")


def components(nodes: Iterable[N], successors: Callable[[N], Iterable[N]]) -> Iterator[list[N]]:
    """The strongly connected components, each after all that it reaches (Tarjan's algorithm)."""
    number: dict[N, int] = {}
    lowest: dict[N, int] = {}  # only for nodes on the stack
    stack: list[N] = []
    for root in nodes:
        path = [] if root in number else [(root, iter(successors(root)))]
        while path:
            node, remaining = path[-1]
            if node not in number:
                number[node] = lowest[node] = len(number)
                stack.append(node)
            for successor in remaining:
                if successor not in number:
                    path.append((successor, iter(successors(successor))))
                    break
                if successor in lowest:
                    lowest[node] = min(lowest[node], number[successor])
            else:
                path.pop()
                if lowest[node] < number[node]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                    continue
                component = [stack.pop()]
                while component[-1] is not node:
                    component.append(stack.pop())
                for member in component:
                    del lowest[member]
                yield component


def cyclic_nodes(nodes: Iterable[N], successors: Callable[[N], Iterable[N]]) -> set[N]:
    found: set[N] = set()
    for component in components(nodes, successors):
        if len(component) > 1 or component[0] in successors(component[0]):
            found.update(component)
    return found


def is_call(op: Operation) -> bool:
    """A direct call or launch. Control flow is not a call."""
    return op.info.callee_attribute is not None


def _orders_functions(op: Operation) -> bool:
    """A call whose callee goes before its caller. tf-opt's order leaves out launches and remote calls."""
    return is_call(op) and "CallOpInterface" in op.info.traits


def is_any_call(info: OpInfo) -> bool:
    """A direct call, or one whose callee is a value."""
    return info.callee_attribute is not None or "CallOpInterface" in info.traits


def calls_in_text(text: Operation, context: Context) -> int:
    """How many calls there seem to be in text that is kept as it is. This errs towards too many."""
    names = [context.former_names.get(word, word) for word in words_in(text)]
    return sum(is_any_call(context.op_info(name)) for name in names)


def functions_in(root: Operation) -> list[Operation]:
    """The functions of a module and of the modules inside it, in order."""
    found = []
    for op in root.body if root.info.is_symbol_table else ():
        found += [op] if op.info.is_function else functions_in(op)
    return found


def named_symbols(user: Operation, symbols: SymbolTables) -> list[Operation]:
    """What the references on one op resolve to."""
    return [found for reference in user.attrs.symbols if (found := symbols.resolve(user, reference))]


def users_by_symbol(root: Operation, symbols: SymbolTables) -> dict[Operation, list[Operation]]:
    users: dict[Operation, list[Operation]] = {}
    for op in root.walk():
        for symbol in dict.fromkeys(named_symbols(op, symbols)) if op.attrs.symbols else ():
            users.setdefault(symbol, []).append(op)
    return users


class CallGraph:
    """The edges are those at the time it was built. The counts of uses are kept current."""

    def __init__(self, root: Operation, symbols: SymbolTables) -> None:
        self.symbols = symbols
        self.functions = functions_in(root)
        # The ops of each function that name a symbol, as of its last `recount`.
        self.users: dict[Operation, list[Operation]] = {}
        self._named_by: dict[Operation, dict[Operation, int]] = {}
        self.uses: Counter[Operation] = Counter()
        # Those named by something other than a function, which we do not watch.
        self._pinned: set[Operation] = set()
        self._pin_outside_uses(root)
        self.callees: dict[Operation, dict[Operation, None]] = {}
        for function in self.functions:
            self.recount(function)
            calls = filter(_orders_functions, self.users[function])
            self.callees[function] = {callee: None for op in calls if (callee := symbols.callee(op))}
        self.callees_first = [*components(self.functions, lambda function: self.callees.get(function, ()))]

    def _pin_outside_uses(self, module: Operation) -> None:
        table = self.symbols.table(module).symbols
        self._pinned.update([table[symbol.name] for symbol in module.attrs.symbols if symbol.name in table])
        for op in module.body:
            if not op.info.is_function:
                for user in [op] if op.info.is_symbol_table else op.walk():
                    self._pinned.update(named_symbols(user, self.symbols))
                if op.info.is_symbol_table:
                    self._pin_outside_uses(op)

    def references(self, function: Operation) -> list[Operation]:
        """The symbols that `function` names, by a call or in any other way."""
        return [symbol for symbol, count in self._named_by.get(function, {}).items() if count]

    def recount(self, function: Operation) -> None:
        self.forget(function)
        self.users[function] = users = symbol_users(function)
        for user in users:
            self.count_uses(function, user, 1)

    def count_uses(self, function: Operation, user: Operation, change: int) -> None:
        """Account for one op of `function` that comes (1) or goes (-1)."""
        named = self._named_by.setdefault(function, {})
        for symbol in named_symbols(user, self.symbols):
            named[symbol] = named.get(symbol, 0) + change
            self.uses[symbol] += change

    def forget(self, function: Operation) -> None:
        for symbol, count in self._named_by.pop(function, {}).items():
            self.uses[symbol] -= count

    def is_disposable(self, function: Operation, uses: int) -> bool:
        """Whether exactly this many uses are all that keeps `function`."""
        return self.uses[function] == uses and function not in self._pinned and is_discardable(function)
