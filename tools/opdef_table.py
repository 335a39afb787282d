"""Regenerate `ops/opdefs.jsonl` from the op registry of the TensorFlow wheel.

pip install tensorflow-cpu==2.22.0
pip download --no-deps --python-version 3.7 --platform manylinux2010_x86_64 tensorflow-cpu==1.15.0
python -m tools.opdef_table tensorflow_cpu-1.15.0-*.whl

The second wheel is only read, to learn which attributes old runtimes know.
"""

from __future__ import annotations

import ast
import json
import re
import sys
import zipfile
from collections.abc import Container, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.client import pywrap_tf_session as session

from tfcall_opt.ops.opdefs import OPDEFS
from tfcall_opt.ops.table import table_path

TENSORFLOW_VERSION = "2.22.0"
_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_OP_LIST = re.compile(rb'^_op_def_lib = _InitOpDefLibrary\((b".*")\)$', re.MULTILINE)


def runtime_ops() -> Any:
    if tf.__version__ != TENSORFLOW_VERSION:
        sys.exit(f"the op tables are pinned to TensorFlow {TENSORFLOW_VERSION}, not {tf.__version__}")
    return op_def_pb2.OpList.FromString(session.TF_GetBuffer(session.TF_GetAllOpList())).op


def old_attributes(wheel: str) -> dict[str, set[str]]:
    """By op. Each generated module of TensorFlow 1 ends with the definitions of its ops, serialized."""
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.endswith(".py") and "/contrib/" not in name]
        lists = [found for name in names for found in _OP_LIST.findall(archive.read(name))]
    ops = [op for text in lists for op in op_def_pb2.OpList.FromString(ast.literal_eval(text.decode())).op]
    if not ops:
        sys.exit(f"{wheel} is no wheel of TensorFlow 1")
    return {op.name: {attr.name for attr in op.attr} for op in ops}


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


def attr_row(attr: Any, is_old: bool) -> dict[str, object]:
    row: dict[str, object] = {"kind": attr.type}
    if attr.HasField("default_value"):
        row["default"] = attr_value(attr.type, attr.default_value)
        row |= {"old": True} if is_old else {}
    if attr.HasField("allowed_values"):
        row["allowed"] = attr_value(
            "list(type)" if "type" in attr.type else "list(string)", attr.allowed_values
        )
    return row


def op_row(definition: Any, old: Container[str]) -> dict[str, object]:
    fields = {
        "in": [*map(argument_row, definition.input_arg)],
        "out": [*map(argument_row, definition.output_arg)],
        "attrs": {attr.name: attr_row(attr, attr.name in old) for attr in definition.attr},
        "stateful": definition.is_stateful,
    }
    return {name: value for name, value in fields.items() if value}


if __name__ == "__main__":
    known = old_attributes(sys.argv[1])
    write_table(OPDEFS, {op.name: op_row(op, known.get(op.name, ())) for op in runtime_ops()})
