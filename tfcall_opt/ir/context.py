"""The state that belongs to one input from reading to writing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from tfcall_opt.ir.blob import Blob
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import Diagnostic
from tfcall_opt.ir.dialect import Dialect, Hook
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import SymbolTables

T = TypeVar("T")
# Of the dialect of `Context.constant_op`: a new value, cast where the users of an old one need that.
FIT = Hook[Callable[[Value, Value], Value] | None]("casts", None)


class HookTable(dict[OpInfo, T]):
    """One hook's answer for each op, fetched on first use. What is stored here stays in its context."""

    def __init__(self, fetch: Callable[[OpInfo], T]) -> None:
        self._fetch = fetch

    def __missing__(self, info: OpInfo) -> T:
        value = self[info] = self._fetch(info)
        return value


class Context:
    def __init__(
        self,
        load_dialect: Callable[[str], Dialect | None],
        former_names: Mapping[str, str],
        constant_op: str,
        parse: Callable[[str, Context], Attribute],
    ) -> None:
        self._load_dialect = load_dialect
        # Reads an attribute or a type from its text.
        self.parse = parse
        # Spellings of older releases, to their current names.
        self.former_names = former_names
        # The op that `Builder.constant` makes.
        self.constant_op = constant_op
        self.dialects: dict[str, Dialect] = {}
        self._hooks: dict[object, HookTable[Any]] = {}
        self._analyses: dict[object, Any] = {}
        self.symbols = SymbolTables()
        self.warnings: list[Diagnostic] = []
        # The file's `{-# #-}` section: group, then owner, then key, to the value as written or its bytes.
        self.resources: dict[str, dict[str, dict[str, str | Blob]]] = {}
        # Whether the input's writer spells eight booleans in a hexadecimal byte, as MLIR 22 does.
        self.packs_booleans = False
        # The folder at which a relative path in the module starts. Empty for the current one.
        self.folder = ""

    def dialect(self, name: str) -> Dialect:
        """Fetch a dialect on first sight; one that the loader lacks is foreign."""
        if name not in self.dialects:
            self.dialects[name] = self._load_dialect(name) or Dialect(name)
        return self.dialects[name]

    def op_info(self, name: str) -> OpInfo:
        dialect, dot, short_name = name.partition(".")
        return self.dialect(dialect).op(short_name) if dot else OpInfo(name, None)

    def dialect_of(self, info: OpInfo) -> Dialect:
        return self.dialect(info.dialect if "." in info.name else "")

    def hook(self, hook: Hook[T]) -> HookTable[T]:
        table = self._hooks.get(hook)
        if table is None:
            table = self._hooks[hook] = HookTable(lambda info: self.dialect_of(info).provided(hook, info))
        return table

    def analysis(self, make: Callable[[Context], T]) -> T:
        """What `make` gives, remembered until `forget_analyses`."""
        if make not in self._analyses:
            self._analyses[make] = make(self)
        found: T = self._analyses[make]
        return found

    def forget_analyses(self) -> None:
        """Called before each pass on a module: any earlier one may have changed its functions."""
        self.symbols = SymbolTables()
        self._analyses = {}

    def warn(self, message: str, location: Location = UNKNOWN) -> None:
        self.warnings.append(Diagnostic("warning", message, location))

    def adopt(self, root: Operation) -> None:
        """Let `context_of` find this context from anywhere inside `root`."""
        root.regions = [_OutermostRegion(self, root, region.take_blocks()) for region in root.regions]


class _OutermostRegion(Region):
    __slots__ = ("context",)

    def __init__(self, context: Context, root: Operation, blocks: list[Block]) -> None:
        super().__init__(*blocks)
        self.op = root
        self.context = context

    def fitted(self, new: Value, old: Value) -> Value:
        fit = self.context.hook(FIT)[self.context.op_info(self.context.constant_op)]
        return fit(new, old) if fit else new


def context_of(block: Block | None) -> Context:
    while block is not None and block.region is not None:
        region = block.region
        if isinstance(region, _OutermostRegion):
            return region.context
        block = region.op.block if region.op else None
    raise ValueError("this place is not inside a module; the op that marks it may have been erased")
