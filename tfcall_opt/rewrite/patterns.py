"""Folders and patterns: the canonical ones of each dialect, and the sets that a pass adds for its own run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tfcall_opt.ir.context import Context, HookTable
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.rewrite.rewriter import Rewriter

# A folder edits nothing. It gives, for each result, an existing value or a constant; or None.
Folder = Callable[[Operation], Sequence[Value | Attribute] | None]
# A pattern decides first, edits only through the rewriter, and returns whether it changed anything.
Pattern = Callable[[Operation, Rewriter], bool]
Rewrites = tuple[Sequence[Folder], Sequence[Pattern]]

NO_REWRITES: Rewrites = ((), ())

FOLDERS = Hook[tuple[Folder, ...]]("rewrites", ())
PATTERNS = Hook[tuple[Pattern, ...]]("rewrites", ())


class PatternSet:
    """Rewrites that apply only in the runs that ask for them, by the full names of their ops."""

    def __init__(self) -> None:
        self._folders: dict[str, list[Folder]] = {}
        self._patterns: dict[str, list[Pattern]] = {}

    def folds(self, *names: str) -> Callable[[Folder], Folder]:
        def register(folder: Folder) -> Folder:
            for name in names:
                self._folders.setdefault(name, []).append(folder)
            return folder

        return register

    def rewrites(self, *names: str) -> Callable[[Pattern], Pattern]:
        def register(pattern: Pattern) -> Pattern:
            for name in names:
                self._patterns.setdefault(name, []).append(pattern)
            return pattern

        return register

    def of(self, info: OpInfo, context: Context) -> Rewrites:
        return self._folders.get(info.name, ()), self._patterns.get(info.name, ())


class _Canonical(PatternSet):
    def of(self, info: OpInfo, context: Context) -> Rewrites:
        return context.hook(FOLDERS)[info], context.hook(PATTERNS)[info]


CANONICAL: PatternSet = _Canonical()


def gather(sets: tuple[PatternSet, ...], context: Context) -> HookTable[Rewrites]:
    """All that these sets hold for each op, in their order."""
    tables = context.analysis(_no_tables)
    if sets not in tables:
        tables[sets] = HookTable(partial(_gathered, sets, context))
    return tables[sets]


def _no_tables(context: Context) -> dict[tuple[PatternSet, ...], HookTable[Rewrites]]:
    return {}


def _gathered(sets: Sequence[PatternSet], context: Context, info: OpInfo) -> Rewrites:
    found = [patterns.of(info, context) for patterns in sets]
    rewrites = [f for folders, _ in found for f in folders], [p for _, patterns in found for p in patterns]
    return rewrites if any(rewrites) else NO_REWRITES
