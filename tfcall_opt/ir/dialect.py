"""A dialect: its rows of the op table, and the behaviour that it provides for its ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, Generic, TypeVar

from tfcall_opt.ir.opinfo import OpInfo

T = TypeVar("T")


class Hook(Generic[T]):
    """A kind of behaviour, such as syntax or inlining rules. The code that needs it declares it."""

    def __init__(self, name: str, default: T) -> None:
        self.name = name
        self.default = default


class Dialect:
    """Without `describe`, a foreign dialect: its ops are all unregistered."""

    def __init__(
        self,
        name: str,
        describe: Callable[[str], OpInfo] | None = None,
        *,
        allows_unknown_ops: bool = False,
        has_unknown_forms: bool = False,
        constant_op: str = "",
        on_demand: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`on_demand` maps a hook's name to the modules that provide it, which most runs never import."""
        self.name = name
        self.is_foreign = describe is None
        self.allows_unknown_ops = allows_unknown_ops or self.is_foreign
        # Whether ops without a form here have custom syntax all the same.
        self.has_unknown_forms = has_unknown_forms
        # The op that holds a folded constant.
        self.constant_op = constant_op
        self._describe = describe
        self._on_demand = dict(on_demand or {})
        self._ops: dict[str, OpInfo] = {}
        self._provided: dict[tuple[object, OpInfo | None], Any] = {}

    def op(self, name: str) -> OpInfo:
        """The shared record of an op, by its name without the dialect's prefix."""
        info = self._ops.get(name)
        if info is None:
            full_name = f"{self.name}.{name}"
            described = self._describe(full_name) if self._describe else OpInfo(full_name, None)
            info = self._ops.setdefault(name, described)
        return info

    def has_met(self, name: str) -> bool:
        """False proves, without a search, that no module holds such an op."""
        return name in self._ops

    def provide(self, hook: Hook[T], value: T, *names: str) -> None:
        """Answer for the ops of these names, or without any for the whole dialect."""
        for name in names or ("",):
            self._provided[hook, self.op(name) if name else None] = value

    def append(self, hook: Hook[tuple[T, ...]], item: T, *names: str) -> None:
        for info in map(self.op, names):
            self._provided[hook, info] = (*self._provided.get((hook, info), ()), item)

    def provided(self, hook: Hook[T], info: OpInfo | None = None) -> T:
        if modules := self._on_demand.get(hook.name):
            for module in modules:
                import_module(module)
            self._on_demand.pop(hook.name, None)
        value: T = self._provided.get((hook, info), self._provided.get((hook, None), hook.default))
        return value
