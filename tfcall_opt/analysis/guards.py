"""Dependencies that a rewrite inside an op may drop unknowingly, and that must then be put back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.dialect import Hook


class Guard(Protocol):
    def restore(self) -> None:
        """Make the guarded op depend again on all that it did. May be called at any time."""

    def release(self) -> None: ...


# Asked of an op with regions: a guard for each op inside it that needs one.
GUARDS = Hook[Callable[[Operation], dict[Operation, Guard]] | None]("guards", None)


class Guarded:
    """Rewrite the inside of `root` within `with Guarded(root, context):`.

    Code that walks it all anyway may give no root, and `add` each op with regions before changing it.
    """

    def __init__(self, root: Operation | None, context: Context) -> None:
        self.guards: dict[Operation, Guard] = {}
        self._makers = context.hook(GUARDS)
        for holder in root.walk() if root else ():
            if holder.regions:
                self.add(holder)

    def add(self, holder: Operation) -> None:
        if make := self._makers[holder.info]:
            self.guards |= make(holder)

    def __enter__(self) -> Guarded:
        return self

    def __exit__(self, *failure: object) -> None:
        for op, guard in self.guards.items():
            if op.block is not None:
                guard.restore()
            guard.release()
