"""What rules are written with: `onnx.Relu(x)` makes an op that ONNX allows and ONNX Runtime can run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.onnx.inference import inferred_types
from tfcall_opt.dialects.onnx.library import Parameter, Schema, data_type, parameter_at, schema_of
from tfcall_opt.dialects.onnx.ops import CONSTANT, NO_VALUE, is_given, operator_of
from tfcall_opt.dialects.onnx.runtime import KERNELS, LAST_OPSET, LAST_OPSETS, STAND_INS
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.ops import CONST
from tfcall_opt.dialects.tf.shapes.inference import KnownSizes
from tfcall_opt.dialects.tf.shapes.sizes import UNKNOWN, Sizes, known
from tfcall_opt.ir.attributes import DictAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseAttr, ElementsAttr
from tfcall_opt.ir.opinfo import OpInfo, encode_attribute
from tfcall_opt.ir.types import I1, I64, NONE, TensorType, Type, element_of, element_type
from tfcall_opt.rewrite.conversion import Rules
from tfcall_opt.rewrite.expressions import CannotError, Ops, need

# Of the ops whose data is not their first input.
_DATA_POSITIONS = {"Where": 1}
END = 2**63 - 1
Array = numpy.ndarray[Any, Any]
# The first two arguments of a loop's body.
ROUND, TRUTH = TensorType((), I64), TensorType((), I1)


class Settings(NamedTuple):
    opset: int
    sizes: KnownSizes
    # The float64 ops that ONNX Runtime computes in float32, by name.
    narrowed: dict[str, Operation]
    # The keys and values of each constant table, by what identifies it.
    tables: Mapping[Any, Sequence[Array]]
    # The ops on lists that may have an unset item of unknown shape.
    gapped: set[Operation]


class Onnx(Ops):
    """A method gives the op's one result, and `op` a list of `count`.

    An input may be given by its name, or left out as None. A name that is an attribute in this opset and an
    input in another is given in the same way for both. A number or list takes the dtype that the schema
    asks for, and int64 or float32 where that leaves a choice. Indices are cast where they must be int64. An
    op that has no kernel for its dtype works in one that it has.
    """

    dialect = "onnx"
    settings: Settings

    @classmethod
    def at(cls, op: Operation, settings: Settings) -> Onnx:
        return cls(Builder.before(op), op, settings)

    @property
    def block(self) -> Block:
        """Of a region that is being filled."""
        return need(self.build.block, "")

    @property
    def opset(self) -> int:
        return self.settings.opset

    @property
    def tf(self) -> Tf:
        """For a rule that leaves part of its work to others."""
        return self.using(Tf)

    def op(
        self,
        name: str,
        /,
        *operands: object,
        types: Sequence[Type] | None = None,
        regions: Sequence[Ops] = (),
        count: int = 1,
        **attributes: Any,
    ) -> list[Value]:
        schema, inputs = self._schema(name), [*operands]
        stated = {key: value for key, value in attributes.items() if value is not None}
        for key in [key for key in stated if key not in schema.attributes]:
            position = need(schema.position(key), f"ONNX's {name} has no '{key}' in opset {self.opset}")
            inputs += [None] * (position + 1 - len(inputs))
            inputs[position] = stated.pop(key)
        while inputs and inputs[-1] is None:
            inputs.pop()
        try:
            return self._runnable(schema, self._values(schema, inputs), stated, types, regions, count)
        except (TypeError, ValueError, OverflowError) as error:
            raise CannotError(str(error)) from error

    def again(self, op: Operation, *operands: object, **changes: Any) -> Value:
        """The same operator on other operands, with some attributes changed."""
        return self.op(operator_of(op), *operands, **{**op.attributes(), **changes})[0]

    def _schema(self, name: str) -> Schema:
        last = LAST_OPSETS.get(name, LAST_OPSET)
        need(self.opset <= last, f"ONNX Runtime has {name} only up to opset={last}")
        if schema := schema_of(name, self.opset):
            return schema
        first = next(opset for opset in range(self.opset, LAST_OPSET + 1) if schema_of(name, opset))
        raise CannotError(f"it needs opset={first}, for ONNX's {name}")

    def _values(self, schema: Schema, inputs: Sequence[Any]) -> list[Value]:
        parameters = [parameter_at(schema.inputs, index) for index in range(len(inputs))]
        bound: dict[str, Value] = {}
        for parameter, given in zip(parameters, inputs, strict=True):
            if isinstance(given, Value) and is_given(given):
                bound.setdefault(parameter.variable, given)
        return [
            self._value(p, given, bound.get(p.variable)) for p, given in zip(parameters, inputs, strict=True)
        ]

    def _value(self, parameter: Parameter, given: Any, neighbour: Value | None) -> Value:
        is_index = parameter.dtypes in ({"int64"}, {"int32", "int64"})
        if given is None:
            return self.nothing()
        if isinstance(given, Value):
            is_unfit = is_index and is_given(given) and given.type.dtype_name() not in parameter.dtypes
            return self.cast(given, I64) if is_unfit else given
        if neighbour and not is_index:
            return self.constant(given, neighbour.type.dtype)
        array = numpy.asarray(given)
        if is_index or (array.dtype.kind == "f" and not hasattr(given, "dtype")):
            return self.constant(array, "int64" if is_index else "float32")
        return self.constant(array)

    def _runnable(
        self,
        schema: Schema,
        values: Sequence[Value],
        stated: dict[str, Any],
        types: Sequence[Type] | None,
        regions: Sequence[Ops],
        count: int,
    ) -> list[Value]:
        if (
            schema.name == "Gather"
            and is_string(values[0])
            and not _is_last(stated.get("axis", 0), values[0])
        ):
            return [self._gathered_strings(values[0], values[1], stated)]
        stand_in, position = self._stand_in(schema, values), _DATA_POSITIONS.get(schema.name, 0)
        if stand_in is None:
            return self._made(schema, values, stated, types, regions, count)
        variable = schema.inputs[position].variable
        widened = [
            self.cast(value, stand_in) if parameter_at(schema.inputs, at).variable == variable else value
            for at, value in enumerate(values)
        ]
        return [
            self.cast(result, values[position])
            if parameter_at(schema.outputs, at).variable == variable
            else result
            for at, result in enumerate(self._made(schema, widened, stated, None, regions, count))
        ]

    def _gathered_strings(self, x: Value, indices: Value, stated: dict[str, Any]) -> Value:
        """The runtime copies only the first string of each row that it takes."""
        return self.Gather(self.Reshape(x, [-1]), self.Gather(self.numbered(x), indices, **stated))

    def numbered(self, x: Value) -> Value:
        """The place of each element, counted row by row."""
        places = self.Reshape(self.Range(0, self.Size(x), 1), self.Shape(x), allowzero=True)
        places.type = TensorType(x.type.shape, I64)
        return places

    def _stand_in(self, schema: Schema, values: Sequence[Value]) -> str | None:
        if (kernels := KERNELS.get(schema.name)) is None:
            return None
        position = _DATA_POSITIONS.get(schema.name, 0)
        dtype, usable = values[position].type.dtype_name(), kernels & schema.inputs[position].dtypes
        if dtype in usable:
            return None
        if dtype == "object" and dtype in kernels:
            raise CannotError(f"it needs opset=19, for ONNX's {schema.name} of strings")
        stand_in = next((other for other in STAND_INS.get(dtype or "", ()) if other in usable), None)
        if dtype == "float64" and stand_in:
            self.settings.narrowed[self.source.name] = self.source
        return need(stand_in, f"ONNX Runtime has no {schema.name} of {element_of(values[position].type)}")

    def _made(
        self,
        schema: Schema,
        values: Sequence[Value],
        stated: dict[str, Any],
        types: Sequence[Type] | None,
        regions: Sequence[Ops],
        count: int,
    ) -> list[Value]:
        info = self.context.op_info(f"onnx.{schema.name}")
        attrs = {key: encode_attribute(info, key, _plain(value)) for key, value in stated.items()}
        if types is None:
            types = inferred_types(schema.name, self.opset, values, DictAttr.of(attrs), count)
        return self.build.op(info.name, *values, types=types, regions=[ops.build for ops in regions], **attrs)

    def nothing(self) -> Value:
        """An input that is left out."""
        return self.build.create(NO_VALUE, (), [NONE]).result

    def holding(
        self, info: OpInfo, operands: Sequence[Value], types: Sequence[Type], bodies: Sequence[Onnx]
    ) -> Operation:
        """A branch or loop, which may have no results, or ones of types that only the rules will refuse."""
        return self.build.create(
            info, operands, types, regions=[need(body.block.region, "") for body in bodies]
        )

    def give(self, *values: Value) -> None:
        """End this region."""
        self.build.op("onnx.Yield", *values, types=[])

    def constant(self, value: object, dtype: Any = None) -> Value:
        if not isinstance(value, ElementsAttr):
            array = numpy.asarray(value, dtype)
            is_text = array.dtype.kind in "OSU"
            value = CONST.encode("value", array) if is_text else DenseAttr.from_array(array, copy=False)
        assert isinstance(value, ElementsAttr)
        self.need_tensors_of(value.type)
        return self.build.create(CONSTANT, (), [value.type], {"value": value}).result

    def need_tensors_of(self, type: Type) -> None:
        try:
            data_type(type)
        except ValueError as error:
            raise CannotError(str(error)) from None

    def like(self, number: object, x: Value) -> Value:
        return self.constant(number, x.type.dtype)

    def cast(self, x: Value, to: Value | Type | str) -> Value:
        """To a dtype, or that of a type or value. Makes no op if there is nothing to do."""
        wanted = to.type if isinstance(to, Value) else to
        element = element_of(wanted) if isinstance(wanted, Type) else element_type(numpy.dtype(wanted))
        if not is_given(x) or x.type.dtype_name() == element.dtype_name():
            return x
        if element is I64 and x.type.dtype.kind in "iu" and (array := x.constant()) is not None:
            return self.constant(array, "int64")
        return self.Cast(x, to=element)

    def ranked(self, x: Value, rank: int) -> Value:
        """A new value, with the rank that ONNX's inference could not see."""
        if x.type.shape is None:
            x.type = TensorType((None,) * rank, element_of(x.type))
        return x

    def transposed(self, x: Value, order: Sequence[int]) -> Value:
        return x if [*order] == sorted(order) else self.ranked(self.Transpose(x, perm=[*order]), len(order))

    def unsqueezed(self, x: Value, axes: Sequence[int]) -> Value:
        return self.Unsqueeze(x, [*axes]) if axes else x

    def known_shape(self, x: Value) -> Sizes | None:
        """Open sizes that are the same compare equal, unless they are `UNKNOWN`."""
        return self.settings.sizes.shape(x)

    def has_shape(self, x: Value, shape: Value) -> bool:
        """Whether a reshape to this shape leaves it as it is."""
        had, wanted = self.known_shape(x), self.settings.sizes.elements(shape)
        if had is None or wanted is None or len(had) != len(wanted):
            return False
        return all(b == -1 or (a == b and a is not UNKNOWN) for a, b in zip(had, wanted, strict=True))

    def integers(self, x: Value) -> list[int] | None:
        array = x.constant()
        return known(self.settings.sizes.elements(x)) if array is None else array.reshape(-1).tolist()

    def need_integers(self, x: Value, name: str) -> list[int]:
        return need(self.integers(x), f"its {name} is not a constant")

    def need_integer(self, x: Value, name: str) -> int:
        numbers = self.need_integers(x, name)
        need(len(numbers) == 1, f"its {name} is not one number")
        return numbers[0]

    def given(self, op: Operation, name: str) -> Any:
        """An onnx op's attribute or input of this name. A constant input is given as a list or number."""
        position = self._schema(operator_of(op)).position(name)
        if position is None:
            return op.attribute(name)
        if position >= len(op.operands) or not is_given(value := op.operands[position]):
            return None
        array = value.constant()
        return value if array is None else array.tolist()


def _is_last(axis: int, x: Value) -> bool:
    return axis in (-1, len(x.type.shape or ()) - 1)


def _plain(attribute: object) -> object:
    """ONNX's attributes have no booleans."""
    return int(attribute) if isinstance(attribute, bool) else attribute


def is_string(x: Value) -> bool:
    return x.type.dtype_name() == "object"


def made_by(x: Value, *names: str) -> Operation | None:
    return x.op if x.op is not None and x.op.info.name in names else None


lower = Rules(Onnx)
