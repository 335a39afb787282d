from __future__ import annotations

from tfcall_opt.analysis.callgraph import components, named_symbols
from tfcall_opt.dialects.tf.control_flow import FUNCTIONAL_FORMS
from tfcall_opt.dialects.upstream.func.editing import can_redirect, private_copy, redirect
from tfcall_opt.inline.growth import expanded_sizes
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.pipeline.base import ANY_CALL, Pass, option


class OneUse(Pass, name="tf-guarantee-all-funcs-one-use"):
    """Copy functions until each is named by one op only. Recursion is an error.

    Each copy of an op with a state, such as tf.RandomUniform, has a state of its own.
    """

    works_on = (ANY_CALL, *sorted(FUNCTIONAL_FORMS))

    max_ops: int = option(5_000_000, "Fail if the copies would hold more than this many ops.", minimum=1)

    def run(self, module: Operation) -> None:
        table = self.context.symbols.table(module)
        holders = module.body.ops()
        self._position = {op: index for index, op in enumerate(holders) if op.info.is_function}
        self._check_growth(holders)
        # The user that keeps each function. Each round looks only at the copies that the last one made.
        keeper: dict[Operation, Operation] = {}
        while holders:
            users: dict[Operation, list[Operation]] = {}
            for holder in holders:
                for user, function in self._uses_in(holder):
                    users.setdefault(function, []).append(user)
            holders = []
            for function in sorted(users, key=self._position.__getitem__):
                for user in users[function]:
                    if keeper.setdefault(function, user) is not user and can_redirect(user, function):
                        copy = private_copy(function, table)
                        redirect(user, function, copy)
                        keeper[copy], self._position[copy] = user, len(table.symbols) + len(self._position)
                        holders.append(copy)
            self.statistics["functions-copied"] += len(holders)

    def _uses_in(self, holder: Operation) -> list[tuple[Operation, Operation]]:
        """Each user with a function that it names. As in MLIR, a region's own ops precede deeper ones."""
        users, regions = [holder], [] if holder.info.is_symbol_table else [*holder.regions]
        while regions:
            for op in [op for block in regions.pop().blocks for op in block]:
                users.append(op)
                regions += () if op.info.is_symbol_table else op.regions
        return [
            (user, function)
            for user in users
            for function in dict.fromkeys(named_symbols(user, self.context.symbols))
            if function in self._position
        ]

    def _check_growth(self, holders: list[Operation]) -> None:
        uses = {holder: self._uses_in(holder) for holder in holders}
        named = {holder: [function for _, function in uses[holder]] for holder in holders}
        order = []
        for component in components(holders, named.__getitem__):
            for user, function in uses[component[0]]:
                if function in component:
                    message = (
                        f"@{symbol_name(function)} is recursive, so no number of copies gives each one use"
                    )
                    raise OptError(message, user.location)
            order += component
        sizes = {holder: len(holder.walk()) for holder in holders}
        used = {function for functions in named.values() for function in functions}
        # The result is what nothing names, each with its own copies of all that it reaches.
        room = sum(sizes.values()) + self.max_ops
        for holder, size in expanded_sizes(order, sizes.__getitem__, named.__getitem__):
            if size > room:
                message = f"copying what @{symbol_name(holder)} uses would add more ops"
                raise OptError(f"{message} than max-ops={self.max_ops}", holder.location)
            room -= 0 if holder in used else size
