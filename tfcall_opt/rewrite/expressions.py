"""Ops written as expressions, such as `tf.RealDiv(x, tf.AddV2(tf.Abs(x), 1))`, and rules that give up."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type

if TYPE_CHECKING:
    import numpy

T = TypeVar("T")
OpsT = TypeVar("OpsT", bound="Ops")


class CannotError(Exception):
    """A rule does not serve this op. The message says why, as in "its axis is not a constant"."""


def need(condition: T | None, otherwise: str) -> T:
    """The condition, if it is neither None nor false. Zero and what is empty pass."""
    if condition is None or (type(condition).__name__ in ("bool", "bool_") and not condition):
        raise CannotError(otherwise)
    return condition


def need_constant(value: Value, name: str) -> numpy.ndarray[Any, Any]:
    constant = value.constant()
    if constant is None:
        raise CannotError(f"its {name} is not a constant")
    return constant


def need_rank(value: Value) -> int:
    return len(need(value.type.shape, "the rank of an operand is not known"))


class Ops:
    """Makes the ops of one dialect through the checked builder: each op is a method.

    A method gives the op's first result, and `op` gives them all. Both take `types=` and `regions=` as the
    builder does, and leave out an attribute that is None. An operand that is no value becomes a constant.
    What the builder refuses is a `CannotError`.
    """

    dialect: ClassVar[str]

    def __init__(self, build: Builder, source: Operation, settings: Any = None) -> None:
        self.build = build
        # The op that the new ones replace or serve.
        self.source = source
        # Whatever the pass tells its rules, such as an opset.
        self.settings = settings
        # Of regions, so that a rule that gives up leaves nothing in them.
        self.opened: list[Builder] = []

    @classmethod
    def before(cls, op: Operation) -> Self:
        return cls(Builder.before(op), op)

    @property
    def context(self) -> Context:
        return self.build.context

    @property
    def type(self) -> Type:
        """Of the source's first result."""
        return self.source.result.type

    @property
    def arguments(self) -> list[Value]:
        return self.build.arguments

    def using(self, dialect: Callable[[Builder, Operation, Any], OpsT], build: Builder | None = None) -> OpsT:
        """The ops of another dialect, in the same place."""
        ops = dialect(build or self.build, self.source, self.settings)
        ops.opened = self.opened
        return ops

    def region(self, *types: Type) -> Self:
        """The same ops, in a new region with these arguments. Pass it in `regions=` once it is filled."""
        self.opened.append(self.build.region(*types))
        return self.using(self.__class__, self.opened[-1])

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *operands, **attributes: self.op(name, *operands, **attributes)[0]

    def op(
        self,
        name: str,
        /,
        *operands: object,
        types: Sequence[Type] | None = None,
        regions: Sequence[Ops] = (),
        **attributes: Any,
    ) -> list[Value]:
        """By its name within the dialect."""
        name = f"{self.dialect}.{name}"
        stated = {
            **self.inherited(),
            **{key: value for key, value in attributes.items() if value is not None},
        }
        try:
            values = self.as_values(self.context.op_info(name), operands, stated)
            return self.build.op(name, *values, types=types, regions=[ops.build for ops in regions], **stated)
        except (TypeError, ValueError, OverflowError) as error:
            raise CannotError(str(error)) from error

    def inherited(self) -> Mapping[str, Attribute]:
        """The attributes that each new op takes from the source."""
        return {}

    def as_values(
        self, info: OpInfo, operands: Sequence[object], attributes: Mapping[str, Any]
    ) -> list[Value]:
        """An array keeps its dtype, and a Python number or list takes that of the first value."""
        first = next((operand for operand in operands if isinstance(operand, Value)), None)
        return [
            operand
            if isinstance(operand, Value)
            else self.constant(operand, None if hasattr(operand, "dtype") or not first else first.type.dtype)
            for operand in operands
        ]

    def constant(self, value: object, dtype: Any = None) -> Value:
        import numpy

        name = self.context.dialect(self.dialect).constant_op
        return self.op(name, value=numpy.asarray(value, dtype))[0]


def attribute_arguments(function: Callable[..., object], op: Operation) -> dict[str, Any]:
    """For each keyword-only parameter, the op's attribute of that name, or else the parameter's default."""
    return {name: op.attribute(name, default) for name, default in _keywords(function).items()}


@cache
def _keywords(function: Callable[..., object]) -> dict[str, object]:
    if isinstance(function, partial):
        return {
            name: value for name, value in _keywords(function.func).items() if name not in function.keywords
        }
    code, defaults = function.__code__, function.__kwdefaults__ or {}
    names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return {name: defaults.get(name) for name in names}


def attempt(ops: Ops, function: Callable[..., Any], *arguments: object) -> list[Value]:
    """What a rule makes for the results of `ops.source`. If it gives up, nothing is left of its work."""
    op = ops.source
    earlier = op.prev
    try:
        made = function(ops, *arguments, **attribute_arguments(function, op))
        if made is None:
            raise CannotError("")
    except CannotError:
        for builder in reversed(ops.opened):
            builder.abandon()
        discard_between(earlier, op)
        raise
    return [made] if isinstance(made, Value) else [*made]


def ops_between(earlier: Operation | None, later: Operation) -> list[Operation]:
    """The last comes first."""
    ops, op = [], later.prev
    while op is not None and op is not earlier:
        ops.append(op)
        op = op.prev
    return ops


def discard_between(earlier: Operation | None, later: Operation) -> None:
    for op in ops_between(earlier, later):
        op.discard()
