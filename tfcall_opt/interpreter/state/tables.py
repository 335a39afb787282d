"""Lookup tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.interpreter.state.base import Site, State, runs
from tfcall_opt.interpreter.values import Array, demand
from tfcall_opt.ir.types import Type


class Table:
    """Keys and values are Python's. Only a dense table has `markers`: the keys of its unused buckets."""

    def __init__(self, site: Site, markers: Sequence[Array]) -> None:
        key = site.op.get("key_dtype", Type) or site.op.operands[0].type
        self.elements = key, site.op.attr("value_dtype", Type)
        self.is_mutable = "Mutable" in site.op.name
        self.is_filled = self.is_mutable
        self.key_shape = markers[0].shape if markers else ()
        self.value_shape: tuple[int, ...] = site.attr("value_shape", ())
        self.markers = {key for marker in markers for key in self.keys_in(marker)}
        self.entries: dict[Any, Any] = {}

    def keys_in(self, keys: Array) -> list[Any]:
        if not self.key_shape:
            return [*keys.reshape(-1).tolist()]
        return [*map(tuple, keys.reshape(-1, *self.key_shape).tolist())]

    def pairs(self, keys: Array, values: Array) -> list[tuple[Any, Any]]:
        listed, rows = self.keys_in(keys), values.reshape(-1, *self.value_shape).tolist()
        demand(len(listed) == len(rows), f"it has {len(listed)} keys, but {len(rows)} values")
        return [*zip(listed, rows, strict=True)]

    def demand_no_markers(self, keys: Array) -> None:
        is_clear = not self.markers or self.markers.isdisjoint(self.keys_in(keys))
        demand(is_clear, "the table's empty and deleted keys cannot be used as keys")

    def values_from(self, rows: list[Any], shape: Sequence[int]) -> Array:
        return numpy.array(rows, self.elements[1].dtype).reshape((*shape, *self.value_shape))


def string_keys(state: State) -> list[bytes]:
    """A few from each table that has a name."""
    tables = [table for table in state.shared.values() if isinstance(table, Table)]
    spread = [key for table in tables for key in [*table.entries][:: len(table.entries) // _FEW + 1]]
    return sorted({key for key in spread if isinstance(key, bytes)})


_FEW = 8
_KINDS = ("HashTable", "MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")


@runs(*[name for kind in _KINDS for name in (kind, f"{kind}V2", f"Anonymous{kind}")])
def _table(site: Site, *markers: Array) -> Table:
    return site.named(Table, lambda: Table(site, markers))


@runs("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")
def _fill(site: Site, table: Table, keys: Array, values: Array) -> None:
    pairs = table.pairs(keys, values)
    if table.is_mutable:
        table.entries = {key: value for key, value in pairs if key not in table.markers}
        return
    entries = table.entries if table.is_filled else dict(pairs)
    demand(
        all(entries.get(key) == value or value != value for key, value in pairs),
        "the table was filled with other data" if table.is_filled else "a key has two different values",
    )
    table.entries, table.is_filled = entries, True


@runs("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def _fill_from_file(site: Site, table: Table, path: Array) -> None:
    if not table.is_filled:
        _fill(site, table, *site.state.assets.vocabulary(path.item(), site.op, table.elements))


@runs("LookupTableFind", "LookupTableFindV2")
def _find(site: Site, table: Table, keys: Array, default: Array) -> Array:
    demand(table.is_filled, "the table was never filled")
    table.demand_no_markers(keys)
    shape = keys.shape[: keys.ndim - len(table.key_shape)]
    defaults = numpy.broadcast_to(default, shape + table.value_shape).reshape(-1, *table.value_shape)
    return table.values_from([*map(table.entries.get, table.keys_in(keys), defaults.tolist())], shape)


@runs("LookupTableInsert", "LookupTableInsertV2")
def _insert(site: Site, table: Table, keys: Array, values: Array) -> None:
    demand(table.is_mutable, "the table cannot be changed")
    table.demand_no_markers(keys)
    table.entries.update(table.pairs(keys, values))


@runs("LookupTableRemoveV2")
def _remove(site: Site, table: Table, keys: Array) -> None:
    demand(table.is_mutable, "the table cannot be changed")
    table.demand_no_markers(keys)
    for key in table.keys_in(keys):
        table.entries.pop(key, None)


@runs("LookupTableSize", "LookupTableSizeV2")
def _size(site: Site, table: Table) -> Array:
    return numpy.array(len(table.entries), numpy.int64)


@runs("LookupTableExport", "LookupTableExportV2")
def _export(site: Site, table: Table) -> list[Array]:
    """TensorFlow's order is that of its hash function. Ours is by key."""
    if table.markers:
        raise site.op.error("cannot be run on a dense table, whose buckets it would give")
    keys = sorted(table.entries)
    values = table.values_from([table.entries[key] for key in keys], [len(keys)])
    return [numpy.array(keys, table.elements[0].dtype), values]
