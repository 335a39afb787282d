"""The names that values and blocks get in print."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tfcall_opt.ir.context import Context, HookTable
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.opinfo import OpInfo

# The next number, argument number and suffix, and how many hints and values are taken.
Scope = tuple[int, int, int, int, int]


Hints = Callable[[Operation], Mapping[int, str]]
# Names for an op's results to print in place of numbers, by the index of each group's first result.
RESULT_NAMES = Hook[Hints | None]("syntax", None)


class Names:
    """A region's values are all named before those of the regions inside it, and siblings start alike."""

    def __init__(self, context: Context, *, uses_hints: bool) -> None:
        self._uses_hints = uses_hints
        self._stated_hints = context.hook(RESULT_NAMES)
        self._hints = HookTable(self._hints_for)
        self._group_names: dict[tuple[object, ...], Mapping[int, str]] = {}
        self.values: dict[Value, str] = {}
        self.blocks: dict[Block, str] = {}
        # What stands before the `=`, for ops with several results.
        self.definitions: dict[Operation, str] = {}
        self._number = self._argument = self._suffix = 0
        self._taken: dict[str, None] = {}

    def _hints_for(self, info: OpInfo) -> Hints | None:
        if not self._uses_hints:
            return None
        has_named_groups = "OpAsmOpInterface" in info.traits and len(info.result_groups) > 1
        return self._stated_hints[info] or (self._names_of_groups if has_named_groups else None)

    def _names_of_groups(self, op: Operation) -> Mapping[int, str]:
        key = op.info, len(op.results), op.attrs.get("resultSegmentSizes")
        if key not in self._group_names:
            self._group_names[key] = {at[0]: name for name, at in op.groups("result").items() if at}
        return self._group_names[key]

    def enter(self, region: Region) -> Scope:
        """Name the values defined directly in `region`. Give the result to `leave` afterwards."""
        outer = self._number, self._argument, self._suffix, len(self._taken), len(self.values)
        values, uses_hints, hints_by_op = self.values, self._uses_hints, self._hints
        for index, block in enumerate(region.blocks):
            self.blocks[block] = f"^bb{index}"
            if block.arguments:
                self._name_arguments(
                    block, index == 0, region.op.info.argument_name if region.op and uses_hints else None
                )
            op = block.first
            while op is not None:
                results, hints = op.results, hints_by_op[op.info]
                if len(results) != 1:
                    if results:
                        self._name_groups(op, hints(op) if hints else {})
                elif hints is None:
                    values[results[0]] = f"%{self._number}"
                    self._number += 1
                else:
                    values[results[0]] = self._fresh(hints(op).get(0))
                op = op.next
        return outer

    def leave(self, outer: Scope) -> None:
        self._number, self._argument, self._suffix, taken, named = outer
        if not named:
            self.values.clear()
        if not taken:
            self._taken.clear()
        for _ in range(len(self._taken) - taken):
            self._taken.popitem()

    def name_uniquely(self, root: Operation) -> None:
        """The generic form's order: no number repeats, and the last region goes first."""
        pending = list(root.regions)
        while pending:
            region = pending.pop()
            self.enter(region)
            for block in region.blocks:
                op = block.first
                while op is not None:
                    pending += op.regions
                    op = op.next

    def _name_arguments(self, block: Block, is_entry: bool, hint: str | None) -> None:
        if is_entry and hint is None:
            for number, argument in enumerate(block.arguments, self._argument):
                self.values[argument] = f"%arg{number}"
            self._argument += len(block.arguments)
        else:
            self.values.update({argument: self._fresh(hint) for argument in block.arguments})

    def _name_groups(self, op: Operation, hints: Mapping[int, str]) -> None:
        results, values = op.results, self.values
        if len(hints) == len(results):
            names = []
            for index, hint in hints.items():
                name = values[results[index]] = self._fresh(hint)
                names.append(name)
            self.definitions[op] = ", ".join(names)
            return
        if not hints:
            name = self._fresh(None)
            for result in results:
                values[result] = f"{name}#{result.index}"
            self.definitions[op] = f"{name}:{len(results)}"
            return
        starts = [*hints] if 0 in hints else [0, *hints]
        definitions = []
        for start, stop in zip(starts, [*starts[1:], len(results)], strict=True):
            name = self._fresh(hints.get(start))
            if stop - start == 1:
                values[results[start]] = name
                definitions.append(name)
            else:
                values.update({results[index]: f"{name}#{index - start}" for index in range(start, stop)})
                definitions.append(f"{name}:{stop - start}")
        self.definitions[op] = ", ".join(definitions)

    def _fresh(self, hint: str | None) -> str:
        if hint is None:
            self._number += 1
            return f"%{self._number - 1}"
        name, taken = "%" + hint, self._taken
        while name in taken:
            name = f"%{hint}_{self._suffix}"
            self._suffix += 1
        taken[name] = None
        return name
