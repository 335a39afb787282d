"""Resource variables, and the reference variables of TensorFlow 1. A write replaces the variable's array."""

from __future__ import annotations

from typing import Any

import numpy

from tfcall_opt.dialects.tf.kernels.random.philox import WORDS_PER_ELEMENT
from tfcall_opt.interpreter.state.base import Site, runs
from tfcall_opt.interpreter.values import Array, Reference, Variable, boxed, demand, integer

_UPDATES = {"Add": "AddV2", "Sub": "Sub"}
_SCATTERS = {
    "Add": numpy.add,
    "Sub": numpy.subtract,
    "Mul": numpy.multiply,
    "Min": numpy.minimum,
    "Max": numpy.maximum,
}
_SCATTERS_AT_POINTS = ("Update", "Add", "Sub", "Min", "Max")


def _written(site: Site, variable: Variable, value: Any) -> Variable | None:
    """An op on a reference hands it on."""
    variable.value = value
    return variable if site.op.results else None


@runs("VarHandleOp")
def _handle(site: Site) -> Variable:
    return site.named(Variable, lambda: Variable(site.attr("shared_name", "")))


@runs("Variable", "VariableV2")
def _reference(site: Site) -> Variable:
    return site.named(Reference, lambda: Reference(site.attr("shared_name", "")))


@runs("TemporaryVariable")
def _temporary(site: Site) -> Variable:
    return Reference(site.attr("var_name"), numpy.zeros(site.attr("shape"), site.dtype))


@runs("ReadVariableOp", "DestroyTemporaryVariable")
def _read(site: Site, variable: Variable) -> Any:
    return variable.read()


@runs("_ReadVariablesOp")
def _read_all(site: Site, *variables: Variable) -> list[Any]:
    return [variable.read() for variable in variables]


@runs("VarIsInitializedOp", "IsVariableInitialized")
def _has_value(site: Site, variable: Variable) -> Array:
    return numpy.array(variable.value is not None)


@runs("VariableShape")
def _shape(site: Site, variable: Variable) -> Array:
    return numpy.array(boxed(variable.read()).shape, site.dtype)


@runs("DestroyResourceOp")
def _destroy(site: Site, resource: Any) -> None:
    if not isinstance(resource, Variable):
        raise site.op.error("can only be run on a variable")
    resource.value = None


@runs("AssignVariableOp", "Assign")
def _assign(site: Site, variable: Variable, value: Any) -> Variable | None:
    if site.attr("validate_shape") and variable.value is not None:
        _demand_same_shape(boxed(variable.value), boxed(value))
    return _written(site, variable, value)


def _demand_same_shape(held: Array, given: Array) -> None:
    demand(held.shape == given.shape, f"the variable has shape {list(held.shape)}, not {list(given.shape)}")


@runs("AssignAddVariableOp", "AssignSubVariableOp", "AssignAdd", "AssignSub")
def _update(site: Site, variable: Variable, change: Array) -> Variable | None:
    _demand_same_shape(variable.read(), change)
    name = _UPDATES[site.op.name.removeprefix("tf.Assign").removesuffix("VariableOp")]
    return _written(site, variable, *site.compute(name, variable.value, change))


@runs("ResourceApplyGradientDescent", "ApplyGradientDescent")
def _descend(site: Site, variable: Variable, rate: Array, gradient: Array) -> Variable | None:
    _demand_same_shape(variable.read(), gradient)
    change = site.compute("Mul", gradient, rate)
    return _written(site, variable, *site.compute("Sub", variable.value, *change))


@runs("CountUpTo", "ResourceCountUpTo")
def _count(site: Site, variable: Variable) -> Array:
    count: Array = variable.read()
    demand(integer(count, "variable") < site.attr("limit"), f"it reached its limit of {site.attr('limit')}")
    variable.value = numpy.asarray(count + 1)
    return count


@runs("ResourceGather")
def _gather(site: Site, variable: Variable, indices: Array) -> list[Array]:
    axis = site.attr("batch_dims", 0)
    axis += indices.ndim * (axis < 0)
    return site.compute("GatherV2", variable.read(), indices, numpy.array(axis, numpy.int32))


@runs("ResourceGatherNd")
def _gather_at_points(site: Site, variable: Variable, indices: Array) -> list[Array]:
    return site.compute("GatherNd", variable.read(), indices)


@runs(*[f"{kind}Scatter{name}" for kind in ("", "Resource") for name in ("Update", *_SCATTERS)])
def _scatter(site: Site, variable: Variable, indices: Array, updates: Array) -> Variable | None:
    value = variable.read().copy()
    demand(value.ndim and ((indices >= 0) & (indices < len(value))).all(), "an index is out of range")
    demand(not updates.ndim or updates.shape == indices.shape + value.shape[1:], "its updates do not fit")
    if combine := _SCATTERS.get(site.op.name.rpartition("Scatter")[2]):
        combine.at(value, indices, updates)
    else:
        value[indices] = updates
    return _written(site, variable, value)


@runs(*[f"{kind}ScatterNd{name}" for kind in ("", "Resource") for name in _SCATTERS_AT_POINTS])
def _scatter_at_points(site: Site, variable: Variable, indices: Array, updates: Array) -> Variable | None:
    name = "TensorScatter" + site.op.name.rpartition("ScatterNd")[2]
    return _written(site, variable, *site.compute(name, variable.read(), indices, updates))


@runs("ResourceStridedSliceAssign", "StridedSliceAssign")
def _assign_slice(site: Site, variable: Variable, *operands: Array) -> Variable | None:
    return _written(site, variable, *site.compute("TensorStridedSliceUpdate", variable.read(), *operands))


@runs("RngReadAndSkip", "RngSkip")
def _skip_numbers(site: Site, variable: Variable, algorithm: Array, count: Array) -> Array | None:
    """The state of a `tf.random.Generator` is a counter of two words, and a key."""
    before: Array = variable.read()
    if before.shape != (3,):
        raise site.op.error("can only be run with the Philox algorithm")
    counter = int.from_bytes(before[:2].tobytes(), "little") + integer(count, "delta") * WORDS_PER_ELEMENT
    words = (counter % (1 << 128)).to_bytes(16, "little") + before[2:].tobytes()
    variable.value = numpy.frombuffer(words, before.dtype)
    return before if site.op.results else None
