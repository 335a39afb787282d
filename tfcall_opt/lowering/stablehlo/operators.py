"""What rules are written with: `hlo.add(x, 1)` broadcasts, and an op is dynamic only if it must be."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.hlo.stablehlo.ops import SAME_TYPE
from tfcall_opt.dialects.hlo.stablehlo.result_types import dot_shape
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.types import I1, I32, I64, ComplexType, FloatType, TensorType, Type, element_of
from tfcall_opt.lowering.stablehlo import formulas
from tfcall_opt.lowering.stablehlo.formulas import Dim, Dims, Formula, ceiling
from tfcall_opt.lowering.stablehlo.measures import Measures, as_elements
from tfcall_opt.rewrite.conversion import Leftover, Rules
from tfcall_opt.rewrite.expressions import CannotError, Ops, need

_ELEMENTWISE = frozenset(SAME_TYPE.split())
_MISSING = {"string": "strings", "resource": "variables or tables", "variant": "variants"}


class Callee(NamedTuple):
    """A function that is converted, with the shape of each argument and result."""

    function: Operation
    arguments: Sequence[Dims]
    results: Sequence[Dims]


class Settings(NamedTuple):
    measures: Measures
    # Converts a region that a rule has filled, or a whole function.
    convert_block: Callable[[Block, Settings], list[Leftover]]
    convert_function: Callable[[Operation, Settings], Callee | None]
    # The bodies that are being converted, outermost first.
    around: tuple[Region, ...]
    # By the original and its arguments' types. None if it cannot be converted on its own.
    callees: dict[tuple[Region, tuple[Type, ...]], Callee | None]
    # The calls of converted functions, each with the name of the original.
    calls: dict[Operation, str]
    # An op of each kind that the builder has checked.
    checked: dict[Hashable, Operation]


def complaint_about(type: Type) -> str:
    """Why StableHLO has no such type. Empty if it has."""
    element = element_of(type)
    if isinstance(element, TfType):
        return f"StableHLO has no {_MISSING.get(element.name, f'tensors of {element.name}')}"
    return "" if isinstance(type, TensorType) else f"StableHLO has no {type}"


def are_fixed(*rows: Sequence[object]) -> bool:
    return all(isinstance(dim, int) for row in rows for dim in row)


def tensor_of(dims: Sequence[Dim | None], element: Type) -> TensorType:
    return TensorType(tuple([dim if isinstance(dim, int) else None for dim in dims]), element)


class _Chlo(Ops):
    dialect = "chlo"


class Hlo(Ops):
    """Every value that a method gives has a known shape, in formulas where it is open."""

    dialect = "stablehlo"
    settings: Settings

    @property
    def tf(self) -> Tf:
        """For a rule that leaves part of its work to others."""
        return self.using(Tf)

    @property
    def measures(self) -> Measures:
        return self.settings.measures

    @property
    def element(self) -> Type:
        """Of the source's first result."""
        return element_of(self.type)

    def shape(self, x: Value) -> Dims:
        if complaint := complaint_about(x.type):
            raise CannotError(complaint)
        return self.measures.shape(x)

    def rank(self, x: Value) -> int:
        return len(self.shape(x))

    def axis(self, axis: Dim, rank: int) -> int:
        need(isinstance(axis, int), "its axis is not a constant")
        assert isinstance(axis, int)
        need(-rank <= axis < rank, f"it has no axis {axis} in a tensor of rank {rank}")
        return axis % rank

    def entries(self, x: Value, name: str) -> list[Dim | None]:
        """The elements of a small tensor of integers, with None for one that depends on data."""
        if (array := x.constant()) is not None and array.dtype.kind in "iu":
            return [*array.reshape(-1).tolist()]
        return [*need(self.measures.elements(x), f"its {name} depends on data").flat]

    def dims(self, x: Value, name: str) -> list[Dim]:
        return [need(dim, f"its {name} depends on data") for dim in self.entries(x, name)]

    def dim(self, x: Value, name: str) -> Dim:
        dims = self.dims(x, name)
        need(len(dims) == 1, f"its {name} is not one number")
        return dims[0]

    def integers(self, x: Value, name: str) -> list[int]:
        dims = self.dims(x, name)
        need(are_fixed(dims), f"its {name} is not a constant")
        return [dim for dim in dims if isinstance(dim, int)]

    def made(
        self, name: str, dims: Sequence[Dim], *operands: Value, element: Type | None = None, **attributes: Any
    ) -> Value:
        """An op with one result, whose elements are by default those of its first operand."""
        shape = [(dims, element or element_of(operands[0].type))]
        return self.several(name, shape, *operands, **attributes)[0]

    def several(
        self,
        name: str,
        results: Sequence[tuple[Sequence[Dim | None], Type]],
        *operands: Value,
        **attributes: Any,
    ) -> list[Value]:
        types = [tensor_of(dims, element) for dims, element in results]
        bodies = attributes.pop("regions", ())
        # A network repeats its layers, so most ops are like one that the builder has checked.
        key = (name, *types, *[x.type for x in operands], repr(attributes))
        if twin := self.settings.checked.get(key):
            regions = [need(need(body.build.block, "").region, "") for body in bodies]
            values = self.build.create(twin.info, operands, types, twin.attrs, regions).results
        else:
            values = self._checked(name, operands, types, bodies, attributes)
            if values:
                self.settings.checked[key] = need(values[0].op, "")
        for value, (dims, _) in zip(values, results, strict=True):
            self.measures.note_shape(value, dims)
        return [*values]

    def _checked(
        self,
        name: str,
        operands: Sequence[Value],
        types: list[TensorType],
        bodies: Sequence[Hlo],
        attributes: Any,
    ) -> list[Value]:
        for type in types:
            need(not (complaint := complaint_about(type)), complaint)
            need(all(size is None or size >= 0 for size in type.shape or ()), "a size would be negative")
        make = self.using(_Chlo).op if name.startswith("chlo.") else super().op
        return make(name.removeprefix("chlo."), *operands, types=types, regions=bodies, **attributes)

    def op(self, name: str, /, *operands: object, **attributes: Any) -> list[Value]:
        if name in _ELEMENTWISE:
            return [self.elementwise(name, *operands)]
        return super().op(name, *operands, **attributes)

    def body(self, *results: tuple[Dims, Type]) -> Hlo:
        """A region with arguments of these shapes."""
        inner = self.region(*[tensor_of(dims, element) for dims, element in results])
        for argument, (dims, _) in zip(inner.arguments, results, strict=True):
            self.measures.note_shape(argument, dims)
        return inner

    def give(self, *values: Value) -> None:
        """End this region."""
        self.build.op("stablehlo.return", *values, types=[])

    def form(self, x: Value) -> tuple[Dims, Type]:
        return self.shape(x), element_of(x.type)

    def constant(self, value: object, dtype: Any = None) -> Value:
        return self.measures.constant(numpy.asarray(value, dtype))

    def number(self, number: object, element: Type) -> Value:
        """A scalar, of a Python number or a size."""
        if isinstance(number, Formula):
            return self.measures.tensor(as_elements([number], ()), element, self.build)
        need(not (complaint := complaint_about(TensorType((), element))), complaint)
        return self.constant(number, element.dtype)

    def vector(self, dims: Sequence[Dim], element: Type = I64) -> Value:
        return self.measures.tensor(as_elements(dims), element, self.build)

    def _vectors(self, *rows: Sequence[Dim]) -> list[Value]:
        return [self.vector(row) for row in rows]

    def index(self, position: Dim | Value) -> Value:
        """An int32 scalar."""
        return self.cast(position, I32) if isinstance(position, Value) else self.number(position, I32)

    def common(self, *shapes: Dims) -> Dims:
        """What these shapes broadcast to."""
        if len({*shapes}) == 1:
            return shapes[0]
        dims = []
        for column in zip_longest(*map(reversed, shapes), fillvalue=1):
            sizes: list[Dim] = [dim for dim in dict.fromkeys(column) if dim != 1]
            need(sum(isinstance(dim, int) for dim in sizes) < 2, "its operands do not broadcast")
            for dim in sizes[1:]:
                self.measures.equate(sizes[0], dim)
            dims.append(reduce(formulas.broadcast, sizes or [1]))
        return tuple(reversed(dims))

    def same(self, *dims: Dim) -> Dim:
        """Of sizes that the op needs to be equal."""
        fixed = {dim for dim in dims if isinstance(dim, int)}
        need(len(fixed) < 2, f"it needs sizes of {' and '.join(map(str, sorted(fixed)))} to be equal")
        for dim in dims[1:]:
            self.measures.equate(dims[0], dim)
        return fixed.pop() if fixed else dims[0]

    def _matched(self, operands: Sequence[object], like: Value | None = None) -> list[Value]:
        first = next(each for each in (*operands, like) if isinstance(each, Value))
        values = [x if isinstance(x, Value) else self.number(x, element_of(first.type)) for x in operands]
        need(len({element_of(x.type) for x in values}) == 1, "its operands differ in their dtypes")
        return values

    def elementwise(
        self, name: str, *operands: object, element: Type | None = None, **attributes: Any
    ) -> Value:
        """A number or size takes the dtype of its neighbour."""
        values = self._matched(operands)
        dims = self.common(*map(self.shape, values))
        return self.made(
            name, dims, *[self.broadcast(x, dims) for x in values], element=element, **attributes
        )

    def compare(self, direction: str, x: object, y: object) -> Value:
        return self.elementwise("compare", x, y, element=I1, comparison_direction=direction)

    def select(self, condition: Value, x: object, y: object) -> Value:
        values = [condition, *self._matched([x, y])]
        dims = self.common(*map(self.shape, values))
        condition, *sides = [self.broadcast(value, dims) for value in values]
        return self.made("select", dims, condition, *sides, element=element_of(sides[0].type))

    def cast(self, x: Value, element: Type) -> Value:
        return x if element_of(x.type) is element else self.made("convert", self.shape(x), x, element=element)

    def broadcast(self, x: Value, dims: Sequence[Dim], axes: Sequence[int] | None = None) -> Value:
        """`axes` says where those of `x` go, which by default is last."""
        own = self.shape(x)
        if axes is None and own == dims:
            return x
        axes = [*(range(len(dims) - len(own), len(dims)) if axes is None else axes)]
        need(len(own) <= len(dims), "its operand does not broadcast")
        for size, axis in zip(own, axes, strict=True):
            need(
                size in (1, dims[axis]) or not are_fixed([size, dims[axis]]), "its operand does not broadcast"
            )
        if own == tuple(dims) and axes == sorted(axes):
            return x
        need(not any(isinstance(dim, int) and dim < 0 for dim in dims), "a size would be negative")
        if are_fixed(dims) and not own and (scalar := x.constant()) is not None:
            return self.measures.constant(
                numpy.broadcast_to(scalar, [size for size in dims if isinstance(size, int)])
            )
        if are_fixed(dims):
            return self.made("broadcast_in_dim", dims, x, broadcast_dimensions=axes)
        return self.made("dynamic_broadcast_in_dim", dims, x, self.vector(dims), broadcast_dimensions=axes)

    def filled(self, dims: Sequence[Dim], number: object, element: Type) -> Value:
        return self.broadcast(self.number(number, element), dims)

    def iota(self, dims: Sequence[Dim], axis: int, element: Type = I32) -> Value:
        sizes = [] if are_fixed(dims) else [self.vector(dims)]
        return self.made(
            "dynamic_iota" if sizes else "iota", dims, *sizes, element=element, iota_dimension=axis
        )

    def reshape(self, x: Value, dims: Sequence[Dim]) -> Value:
        own = self.shape(x)
        if own == tuple(dims):
            return x
        if not are_fixed(dims):
            return self.made("dynamic_reshape", dims, x, self.vector(dims))
        self.same(formulas.product(own), formulas.product(dims))
        return self.made("reshape", dims, x)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        own = self.shape(x)
        need(sorted(order) == [*range(len(own))], "its permutation does not fit its operand")
        if [*order] == sorted(order):
            return x
        return self.made("transpose", [own[axis] for axis in order], x, permutation=[*order])

    def reverse(self, x: Value, axes: Sequence[int]) -> Value:
        need(len({*axes}) == len(axes), "it names an axis twice")
        return self.made("reverse", self.shape(x), x, dimensions=sorted(axes)) if axes else x

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        shapes = [*map(self.shape, parts)]
        need(len({*map(len, shapes)}) == 1, "its operands differ in rank")
        dims = [
            sum(sizes, 0) if at == axis else self.same(*sizes)
            for at, sizes in enumerate(zip(*shapes, strict=True))
        ]
        return self.made("concatenate", dims, *parts, dimension=axis) if parts[1:] else parts[0]

    def slice(self, x: Value, ranges: Mapping[int, tuple[Dim, Dim]], steps: Mapping[int, int] = {}) -> Value:
        """By axis, where to start and stop. Other axes stay whole."""
        own = self.shape(x)
        starts, stops = ([ranges.get(at, (0, n))[side] for at, n in enumerate(own)] for side in (0, 1))
        strides = [steps.get(axis, 1) for axis in range(len(own))]
        for start, stop, size in zip(starts, stops, own, strict=True):
            gaps = [gap for gap in (start, stop - start, size - stop) if isinstance(gap, int)]
            need(min(gaps, default=0) >= 0, "it reaches beyond its operand")
        dims = tuple([ceiling(b - a, step) for a, b, step in zip(starts, stops, strides, strict=True)])
        if dims == own and not any(starts):
            return x
        if are_fixed(starts, stops):
            return self.made("slice", dims, x, start_indices=starts, limit_indices=stops, strides=strides)
        return self.made("real_dynamic_slice", dims, x, *self._vectors(starts, stops, strides))

    def window(self, x: Value, starts: Sequence[Dim | Value], dims: Sequence[Dim]) -> Value:
        """A slice whose place may depend on data. One that would reach too far is moved back."""
        scalars = [*map(self.index, starts)]
        need(self.rank(x) == len(starts) == len(dims), "it needs a start and a size for each axis")
        x = self._holding(x, dims)
        for dim, size in zip(dims, self.shape(x), strict=True):
            need(not isinstance(gap := size - dim, int) or gap >= 0, "it reaches beyond its operand")
        if are_fixed(dims):
            return self.made("dynamic_slice", dims, x, *scalars, slice_sizes=[*dims])
        # Refinement knows this form: a limit that is the start plus the sizes.
        first = self.concatenate([self.reshape(scalar, [1]) for scalar in scalars], 0)
        last, steps = self.add(first, self.vector(dims, I32)), self.vector([1] * len(dims), I32)
        return self.made("real_dynamic_slice", dims, x, first, last, steps)

    def update(self, x: Value, part: Value, starts: Sequence[Dim | Value]) -> Value:
        need(self.rank(x) == self.rank(part) == len(starts), "its operands differ in rank")
        whole = self._holding(x, self.shape(part))
        written = self.made("dynamic_update_slice", self.shape(whole), whole, part, *map(self.index, starts))
        return self.slice(written, {axis: (0, size) for axis, size in enumerate(self.shape(x))})

    def _holding(self, x: Value, dims: Sequence[Dim]) -> Value:
        """A row must fit even into an empty tensor, for a loop that then runs no round."""
        sizes = [(axis, size) for axis, size in enumerate(self.shape(x)) if dims[axis] == 1]
        return self.pad(x, 0, {axis: (0, formulas.maximum(size, 1) - size) for axis, size in sizes})

    def pad(
        self, x: Value, filler: object, edges: Mapping[int, tuple[Dim, Dim]], between: Mapping[int, Dim] = {}
    ) -> Value:
        """By axis, what to add before and after, which may be negative."""
        own = self.shape(x)
        low, high = ([edges.get(axis, (0, 0))[side] for axis in range(len(own))] for side in (0, 1))
        inner = [between.get(axis, 0) for axis in range(len(own))]
        if not any([*low, *high, *inner]):
            return x
        dims = [
            a + n + b + formulas.maximum(n - 1, 0) * gap
            for a, n, b, gap in zip(low, own, high, inner, strict=True)
        ]
        operands = self._matched([x, filler])
        if are_fixed(low, high, inner):
            return self.made(
                "pad", dims, *operands, edge_padding_low=low, edge_padding_high=high, interior_padding=inner
            )
        return self.made("dynamic_pad", dims, *operands, *self._vectors(low, high, inner))

    def combiner(self, name: str, element: Type) -> Hlo:
        """A region that applies one op to two scalars."""
        inner = self.body(((), element), ((), element))
        inner.give(inner.elementwise(name, *inner.arguments))
        return inner

    def neutral(self, name: str, element: Type) -> Value:
        """What changes nothing when it is combined by this op."""
        if name not in ("maximum", "minimum"):
            return self.number(int(name in ("multiply", "and")), element)
        need(element is not I1 and not isinstance(element, ComplexType), f"it cannot order {element}")
        limits = None if isinstance(element, FloatType) else numpy.iinfo(element.dtype)
        low, high = (limits.min, limits.max) if limits else (-numpy.inf, numpy.inf)
        return self.number(low if name == "maximum" else high, element)

    def reduce(self, name: str, x: Value, axes: Sequence[int]) -> Value:
        dims, element = self.form(x)
        if not axes:
            return x
        kept = [dim for axis, dim in enumerate(dims) if axis not in axes]
        start, region = self.neutral(name, element), self.combiner(name, element)
        return self.made("reduce", kept, x, start, regions=[region], dimensions=sorted(axes))

    def dot(self, x: Value, y: Value, numbers: Mapping[str, Sequence[int]], **attributes: Any) -> Value:
        """`numbers` has the fields of a `#stablehlo.dot`."""
        left, right = [*self.shape(x)], self.shape(y)
        for kind in ("batching", "contracting"):
            sides = [numbers.get(f"{side}_{kind}_dimensions", ()) for side in ("lhs", "rhs")]
            need(len(sides[0]) == len(sides[1]), "its dimension numbers do not pair up")
            for a, b in zip(*sides, strict=True):
                left[a] = self.same(left[self.axis(a, len(left))], right[self.axis(b, len(right))])
        dims = dot_shape(left, right, numbers)
        return self.made("dot_general", dims, x, y, dot_dimension_numbers=dict(numbers), **attributes)


lower = Rules(Hlo)
