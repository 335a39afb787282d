"""Regenerate `ops/opdefs.jsonl` from the op registry of the TensorFlow wheel.

pip install tensorflow-cpu==2.22.0
python -m tools.opdef_table
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session as session

from tfcall_opt.ops.opdefs import OPDEFS
from tfcall_opt.ops.table import table_path

TENSORFLOW_VERSION = "2.22.0"
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


def runtime_ops() -> Any:
    if tf.__version__ != TENSORFLOW_VERSION:
        sys.exit(f"the op tables are pinned to TensorFlow {TENSORFLOW_VERSION}, not {tf.__version__}")
    return op_def_pb2.OpList.FromString(session.TF_GetBuffer(session.TF_GetAllOpList())).op


def write_table(table: str, rows: Mapping[str, object]) -> None:
    lines = [json.dumps([name, row], separators=(",", ":")) + "\n" for name, row in rows.items()]
    with open(table_path(table), "w", encoding="ascii") as file:
        file.writelines(sorted(lines))


def item_value(kind: str, item: Any) -> object:
    if kind == "string":
        return item.decode()
    if kind == "type":
        return tf.as_dtype(item).name if item else None
    if kind == "shape":
        return None if item.unknown_rank else [dim.size if dim.size >= 0 else None for dim in item.dim]
    if kind == "tensor":
        return {"dtype": tf.as_dtype(item.dtype).name, "values": tf.make_ndarray(item).tolist()}
    return item.name if kind == "func" else item


def attr_value(kind: str, value: Any) -> object:
    item = kind.removeprefix("list(").removesuffix(")")
    field = _FIELDS.get(item, item)
    if item == kind:
        return item_value(item, getattr(value, field))
    return [item_value(item, element) for element in getattr(value.list, field)]


def argument_row(argument: Any) -> dict[str, object]:
    names = ("name", "type_attr", "number_attr", "type_list_attr", "is_ref")
    fields = {name: getattr(argument, name) for name in names} | {"type": item_value("type", argument.type)}
    return {name: value for name, value in fields.items() if value}


def attr_row(attr: Any) -> dict[str, object]:
    row: dict[str, object] = {"kind": attr.type}
    if attr.HasField("default_value"):
        row["default"] = attr_value(attr.type, attr.default_value)
    if attr.HasField("allowed_values"):
        row["allowed"] = attr_value(
            "list(type)" if "type" in attr.type else "list(string)", attr.allowed_values
        )
    return row


def op_row(definition: Any) -> dict[str, object]:
    fields = {
        "in": [*map(argument_row, definition.input_arg)],
        "out": [*map(argument_row, definition.output_arg)],
        "attrs": {attr.name: attr_row(attr) for attr in definition.attr},
        "stateful": definition.is_stateful,
    }
    return {name: value for name, value in fields.items() if value}


if __name__ == "__main__":
    write_table(OPDEFS, {definition.name: op_row(definition) for definition in runtime_ops()})
