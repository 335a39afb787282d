"""The attributes of StableHLO's ops: each is of its kind, and fits the rank that it speaks of."""

from __future__ import annotations

from tfcall_opt.analysis.verify import VERIFIERS
from tfcall_opt.dialects.hlo.stablehlo.attributes import DimensionNumbers
from tfcall_opt.dialects.hlo.stablehlo.kinds import kind_of
from tfcall_opt.dialects.hlo.stablehlo.ops import stablehlo
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables

_FIRST, _SECOND, _RESULT = 0, 1, -1
# The attributes and dimension numbers that name distinct axes, and of which value.
_AXES = {
    **dict.fromkeys(("dimension", "dimensions", "permutation"), _FIRST),
    **dict.fromkeys(("lhs_batching_dimensions", "lhs_contracting_dimensions"), _FIRST),
    **dict.fromkeys(("rhs_batching_dimensions", "rhs_contracting_dimensions"), _SECOND),
    **dict.fromkeys(("collapsed_slice_dims", "operand_batching_dims", "start_index_map"), _FIRST),
    **dict.fromkeys(("inserted_window_dims", "input_batching_dims", "scatter_dims_to_operand_dims"), _FIRST),
    **dict.fromkeys(("broadcast_dimensions", "iota_dimension", "offset_dims"), _RESULT),
}
# Those that have one entry for each axis of the first operand.
_PER_AXIS = {
    *("broadcast_dimensions", "permutation", "slice_sizes", "window_dimensions"),
    *("edge_padding_low", "edge_padding_high", "interior_padding"),
    *("start_indices", "limit_indices", "strides"),
}


def _attributes_fit(op: Operation, symbols: SymbolTables) -> None:
    for name, value in op.attrs.entries:
        if (kind := kind_of(op.info, name)) and not kind.holds(value):
            raise op.error(f"needs attribute '{name}' to be {kind.description}")
        if isinstance(value, DimensionNumbers):
            for field, axes in value.fields:
                _check_axes(op, field, [axes] if isinstance(axes, int) else [*axes])
        elif name in op.info.inherent and (name in _AXES or name in _PER_AXIS):
            stated = value.as_python()
            _check_axes(op, name, stated if isinstance(stated, list) else [stated])


def _check_axes(op: Operation, name: str, numbers: list[int]) -> None:
    if name in _PER_AXIS and (rank := _rank(op.operands[:1])) not in (None, len(numbers)):
        raise op.error(f"needs '{name}' to have {rank} entries, one for each axis, not {len(numbers)}")
    if name in _AXES:
        rank = _rank(op.results if _AXES[name] == _RESULT else op.operands[_AXES[name] :])
        # Only a sort may count its axis from the end.
        valid = range(-(rank or 0) * (op.name == "stablehlo.sort"), rank or 0)
        if rank is not None and len({axis for axis in numbers if axis in valid}) != len(numbers):
            raise op.error(f"needs '{name}' to name distinct axes of a tensor of rank {rank}, not {numbers}")


def _rank(values: list[Value]) -> int | None:
    shape = values[0].type.shape if values else None
    return None if shape is None else len(shape)


stablehlo.provide(VERIFIERS, (_attributes_fit,))
