"""An op without a kernel is run as the simpler ops of its decomposition, in a module of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcall_opt.dialects.upstream.builtin import MODULE
from tfcall_opt.interpreter.functions import Body
from tfcall_opt.interpreter.tasks import Task, Work, kept, values_of
from tfcall_opt.interpreter.values import Array, boxed
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Region
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.rewrite.conversion import Target, convert
from tfcall_opt.transforms.decompose.table import decompositions

# An operand of no more elements may be sizes, axes or a threshold, which a rule wants to see.
_MOST_SETTINGS = 64
_MOST_REMEMBERED = 32


def has_decomposition(op: Operation) -> bool:
    return op.name in decompositions().by_name


class Decomposed:
    """The op is decomposed as it runs, when all sizes are known. `plan` makes a region ready to start."""

    def __init__(
        self,
        op: Operation,
        context: Context,
        can_run: Callable[[Operation], bool],
        plan: Callable[[Region], Body],
    ) -> None:
        self._op = op
        self._context = context
        self._target = Target("ops that can be run", can_run, [decompositions()])
        self._plan = plan
        self._shows_settings = False
        self._bodies: dict[object, Body] = {}

    def __call__(self, task: Task, operands: list[Any]) -> Work:
        outputs = yield from self._body([*map(boxed, operands)]).start([*map(kept, operands)], {}, {})
        yield outputs
        given = iter(values_of(outputs))
        return [next(given) if result.uses else None for result in self._op.results]

    def _body(self, operands: Sequence[Array]) -> Body:
        """A rule is first tried without the operands' values, since those may differ in each run."""
        shown = [array if self._shows_settings and _is_setting(array) else None for array in operands]
        key = (*[array.shape for array in operands], *[a is not None and repr(a.tolist()) for a in shown])
        if key not in self._bodies:
            function = self._function(operands, shown)
            for leftover in convert(function, self._context, self._target):
                if self._shows_settings:
                    raise self._op.error(f"cannot be run: {leftover.reason}")
                self._shows_settings = True
                return self._body(operands)
            if len(self._bodies) == _MOST_REMEMBERED:
                self._bodies.clear()
            self._bodies[key] = self._plan(function.regions[0])
        return self._bodies[key]

    def _function(self, operands: Sequence[Array], shown: Sequence[Array | None]) -> Operation:
        op, module = self._op, Operation(MODULE, regions=[Region(Block())])
        self._context.adopt(module)
        pairs = zip(operands, op.operands, strict=True)
        types = [TensorType(array.shape, element_of(value.type)) for array, value in pairs]
        build = Builder(module.body, None, op.location).function("decomposed", *types)
        values = [
            argument if array is None else build.constant(array)
            for argument, array in zip(build.arguments, shown, strict=True)
        ]
        results = build.create(op.info, values, op.result_types, op.attrs).results
        build.returns(*[result for result in results if op.results[result.index].uses])
        return module.body.ops()[0]


def _is_setting(array: Array) -> bool:
    is_plain = array.dtype.kind != "O" or not array.size or isinstance(array.flat[0], bytes)
    return is_plain and array.size <= _MOST_SETTINGS
