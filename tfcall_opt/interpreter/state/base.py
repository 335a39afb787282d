"""What lasts from one run to the next, and how an op that needs it is declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy

from tfcall_opt.dialects.tf.kernels.lookup import kernel_for
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.state.variables import ANONYMOUS_NAME
from tfcall_opt.interpreter.values import Array, RoundsError, dtype_of, element_for
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import TensorType, Type

T = TypeVar("T")
Rule = Callable[..., Any]

RULES: dict[str, Rule] = {}


def runs(*names: str) -> Callable[[Rule], Rule]:
    """Register a function of a `Site` and the operands. It gives the result, a list of several, or None."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys([f"tf.{name}" for name in names], rule))
        return rule

    return register


class Assets(Protocol):
    """The files of a model. A run reads no others."""

    def path(self, asset: Operation) -> bytes: ...

    def content(self, path: bytes, reader: Operation) -> bytes: ...

    def vocabulary(self, path: bytes, reader: Operation, elements: tuple[Type, Type]) -> list[Array]: ...


class Draws:
    """How the random ops without a seed draw, and how often each kind did."""

    def __init__(self, seed: int, *, are_alike: bool = False) -> None:
        self.seed = seed
        # Every node draws the same numbers, which then depend on no order and on no node's name.
        self.are_alike = are_alike
        self.unseeded = 0
        self.seeded = 0


class State:
    def __init__(self, assets: Assets, draws: Draws) -> None:
        self.assets = assets
        self.rounds = 0
        self.most_rounds: int | None = None
        # Whether each product is off in its last bit, as it is when its terms are added in another order.
        self.rounds_otherwise = False
        self.reset(draws)

    def reset(self, draws: Draws) -> None:
        self.draws = draws
        self.is_initialized = False
        # Variables and tables, by what names them.
        self.shared: dict[object, Any] = {}
        # The state of the nodes of each function that is not copied into its callers.
        self.scopes: dict[object, dict[object, Any]] = {}

    def count_round(self, loop: Operation) -> None:
        self.rounds += 1
        if self.most_rounds is not None and self.rounds > self.most_rounds:
            raise RoundsError(f"a loop has not ended after {self.most_rounds} rounds", loop.location)


class Site:
    """An op as it runs."""

    def __init__(self, op: Operation, state: State) -> None:
        self.op = op
        self.state = state
        self.scope: dict[object, Any] = {}
        self._kernels: dict[str, Callable[..., list[Array]] | None] = {}

    @property
    def dtype(self) -> numpy.dtype[Any]:
        return dtype_of(self.op.result.type)

    def attr(self, name: str, default: Any = None) -> Any:
        return self.op.attribute(name, default)

    def own(self, make: Callable[[], T]) -> T:
        """The state of this very node."""
        if self.op not in self.scope:
            self.scope[self.op] = make()
        found: T = self.scope[self.op]
        return found

    def named(self, kind: type, make: Callable[[], T]) -> T:
        """The resource of this kind that the op's `container` and `shared_name` stand for."""
        name = self.attr("shared_name", "")
        if name == ANONYMOUS_NAME or self.op.name.startswith("tf.Anonymous"):
            return make()
        if not name and self.op.name != "tf.VarHandleOp":
            return self.own(make)
        key = kind, self.attr("container", ""), name
        if key not in self.state.shared:
            self.state.shared[key] = make()
        found: T = self.state.shared[key]
        return found

    def compute(self, name: str, *operands: Array, dtypes: Sequence[numpy.dtype[Any]] = ()) -> list[Array]:
        """What another op gives, with this one's attributes. By default, one result like operand 0."""
        if name not in self._kernels:
            dtypes = dtypes or [operands[0].dtype]
            twin = detached(
                name, [_type(a.dtype) for a in operands], [*map(_type, dtypes)], self.op.attrs.by_name
            )
            self._kernels[name] = kernel_for(twin)
        if (kernel := self._kernels[name]) is None:
            raise self.op.error(f"cannot be run, since tf.{name} has no kernel for its types")
        return kernel(*operands)


def _type(dtype: numpy.dtype[Any]) -> Type:
    return TensorType(None, element_for(dtype))


def detached(
    name: str, operands: Sequence[Type], results: Sequence[Type], attrs: Mapping[str, Any]
) -> Operation:
    return Operation(tf.op(name), [Value(type, None, 0) for type in operands], results, DictAttr.of(attrs))
