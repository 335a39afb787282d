"""What `--info` says of a model: as data for the JSON report, and that data as tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap
from typing import Any

from tfcall_opt.dialects.tf.dtypes import dtype_name
from tfcall_opt.dialects.tf.saved_model import ASSET, GLOBAL_TENSOR
from tfcall_opt.dialects.tf.signatures import fed_arguments, keys_of, signatures_of
from tfcall_opt.dialects.tf.state.owners import state_name
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.formats.detect import DESCRIPTIONS
from tfcall_opt.formats.tensorflow.conventions import TAGS
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr, element_bytes
from tfcall_opt.ir.symbols import function_type
from tfcall_opt.ir.types import FloatType, IntegerType, TensorType, Type
from tfcall_opt.reports.calls import counts_of
from tfcall_opt.reports.diagnostics import plural
from tfcall_opt.reports.tables import Table, spelled_shape
from tfcall_opt.transforms.simplify.census import take_census

Json = dict[str, Any]
# So that it stays one screen.
_MOST_ROWS, _MOST_OPS, _WIDTH = 5, 15, 76


def contents_of(module: Operation, context: Context) -> Json:
    """It looks at types alone, and so reads no weights."""
    ops, counts = module.walk(), counts_of(module, context)
    variables = Variables(module, context.symbols).variables
    return {
        "weights": _weights(ops),
        "variables": len(variables),
        "written": [
            {"name": variable.name, "op": variable.write.op.name, "is_certain": variable.write.is_certain}
            for variable in variables
            if variable.write
        ],
        "tables": [*_tables(ops)],
        "assets": [op.attribute("filename") for op in module.body if op.info is ASSET],
        "calls": counts.calls,
        "functions": counts.functions,
        "ops": dict(sorted(take_census(module).ops.items(), key=lambda item: (-item[1], item[0]))),
    }


def interface_of(module: Operation) -> Json:
    signatures = {}
    for key, function in signatures_of(module).items():
        keys = keys_of(function)
        signatures[key] = {
            "inputs": _ends(keys.inputs, [argument.type for argument in fed_arguments(function)]),
            "outputs": _ends(keys.outputs, function_type(function).results),
        }
    return {"tags": [*module.attribute(TAGS, ())], "signatures": signatures}


def _ends(keys: Sequence[str], types: Sequence[Type]) -> list[Json]:
    return [
        {"name": key, "dtype": dtype_name(type), "shape": type.shape}
        for key, type in zip(keys, types, strict=True)
    ]


def _weights(ops: Iterable[Operation]) -> Json:
    """By dtype. Scalars and wide integers are left out, since they are mostly sizes and axes."""
    weights: dict[str, Counter[str]] = {}
    for op in ops:
        value = op.get("value", DenseAttr) if op.info.is_constant or op.info is GLOBAL_TENSOR else None
        if value is None or not isinstance(value.type, TensorType) or (size := value.type.size or 0) < 2:
            continue
        element = value.type.element
        if isinstance(element, FloatType) or (isinstance(element, IntegerType) and 1 < element.width <= 16):
            totals = weights.setdefault(dtype_name(element), Counter())
            totals.update(tensors=1, elements=size, bytes=size * element_bytes(element))
    return dict(sorted(weights.items(), key=lambda item: -item[1]["bytes"]))


def _tables(ops: Iterable[Operation]) -> Iterator[Json]:
    makers = [op for op in ops if "key_dtype" in op.attrs and "HashTable" in op.name]
    for op in {state_name(op.name.removeprefix("tf."), op.attrs) or op: op for op in makers}.values():
        yield {
            "name": op.attribute("shared_name", ""),
            "op": op.name,
            "keys": dtype_name(op.attr("key_dtype", Type)),
            "values": dtype_name(op.attr("value_dtype", Type)),
        }


def summary_tables(info: Json) -> list[Table]:
    tags = f", tags {','.join(info['tags'])}" * bool(info["tags"])
    tables = [Table([], f"{info['input']}: {DESCRIPTIONS[info['format']]}{tags}")]
    for key, signature in info["signatures"].items():
        rows = [
            (role.removesuffix("s"), end["name"], end["dtype"], spelled_shape(end["shape"]))
            for role, ends in signature.items()
            for end in ends
        ]
        tables.append(Table(rows, f"Signature {key}"))
    weights = [
        (dtype, plural(each["tensors"], "tensor"), plural(each["elements"], "element"), _size(each["bytes"]))
        for dtype, each in info["weights"].items()
    ]
    written = [
        (each["name"], f"{'written' if each['is_certain'] else 'may be written'} by {each['op']}")
        for each in info["written"]
    ]
    lookups = [(each["name"], f"{each['keys']} to {each['values']}", each["op"]) for each in info["tables"]]
    return [
        *tables,
        Table(weights, f"Weights: {_size(sum(each['bytes'] for each in info['weights'].values()))}"),
        Table(_first(written), f"Variables: {info['variables']:,}, of which {len(written):,} written"),
        Table(_first(lookups), f"Tables: {len(lookups):,}"),
        Table(_first([(name,) for name in info["assets"]]), f"Assets: {len(info['assets']):,}"),
        Table([], f"Calls: {info['calls']:,}, in {plural(info['functions'], 'function')}"),
        Table(_op_lines(info["ops"]), f"Ops: {sum(info['ops'].values()):,}"),
    ]


def _first(rows: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    rest = len(rows) - _MOST_ROWS
    return [*rows[:_MOST_ROWS], (f"and {rest:,} more", *[""] * (len(rows[0]) - 1))] if rest > 1 else [*rows]


def _op_lines(counts: dict[str, int]) -> list[tuple[str]]:
    """A count is joined to its op by a blank at which no line breaks."""
    words = [f"{name.removeprefix('tf.')}\xa0{count:,}" for name, count in counts.items()][:_MOST_OPS]
    words += [f"and {plural(len(counts) - _MOST_OPS, 'more kind')}"] * (len(counts) > _MOST_OPS)
    return [(line.replace("\xa0", " "),) for line in wrap(", ".join(words), _WIDTH)]


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else plural(count, "byte")
