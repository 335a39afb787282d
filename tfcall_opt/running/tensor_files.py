"""Requests and answers as numpy's files, and an answer as a table. Nothing is ever pickled or unpickled."""

from __future__ import annotations

import io
import zipfile
import zlib

import numpy

from tfcall_opt.formats import detect
from tfcall_opt.formats.output import files
from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.reports.tables import Table, spelled_shape, write_tables
from tfcall_opt.running.models import Tensors
from tfcall_opt.running.requests import UNNAMED, dtype_name

_MAGIC = b"\x93NUMPY", b"PK"
_SHOWN_VALUES = 6
_SHOWN_BYTES = 40


def read_request(path: str) -> Tensors:
    data = bytes(files.read_bytes(path))
    if not data.startswith(_MAGIC):
        raise OptError("this is no .npz or .npy file; numpy.savez writes a request", NodeLocation(path))
    try:
        loaded = numpy.load(io.BytesIO(data), allow_pickle=False)
        arrays = {UNNAMED: loaded} if isinstance(loaded, numpy.ndarray) else dict(loaded)
    except (
        ValueError,
        OSError,
        EOFError,
        RuntimeError,
        SyntaxError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise OptError(f"cannot read this request: {error}", NodeLocation(path)) from None
    for name, array in arrays.items():
        if not isinstance(array, numpy.ndarray):
            raise OptError(f"'{name}' in this file is no array", NodeLocation(path))
    return arrays


def write_answer(path: str, answer: Tensors) -> None:
    """As the name's suffix says, and otherwise as a table."""
    suffix, buffer = detect.suffix_of(path), io.BytesIO()
    if suffix == ".npy":
        if len(answer) != 1:
            raise OptError(f"a .npy file holds one array, and the answer has {len(answer)}; name a .npz file")
        numpy.save(buffer, _storable(*answer.popitem()), allow_pickle=False)
    elif suffix == ".npz":
        # numpy.savez takes the names as keywords, among which it has its own.
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, array in answer.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    numpy.save(member, _storable(name, array), allow_pickle=False)
    else:
        write_tables(path, [Table(_rows(answer), header=("name", "dtype", "shape", "values"))])
        return
    files.write_bytes(path, [buffer.getbuffer()])


def _storable(name: str, array: Array) -> Array:
    if array.dtype.kind != "O":
        return array
    items = array.reshape(-1).tolist()
    if not any(item.endswith(b"\0") for item in items):
        return numpy.array(items, bytes).reshape(array.shape)
    if len({*map(len, items)}) > 1:
        raise OptError(f"a string of '{name}' ends in a zero byte, which numpy's files lose; use Module.call")
    return numpy.array(items, numpy.void).reshape(array.shape)


def _rows(answer: Tensors) -> list[tuple[str, ...]]:
    return [
        (name, dtype_name(array.dtype), spelled_shape(array.shape), _first_values(array))
        for name, array in answer.items()
    ]


def _first_values(array: Array) -> str:
    words = [
        repr(item[:_SHOWN_BYTES])[1:] + "..." * (len(item) > _SHOWN_BYTES)
        if isinstance(item, bytes)
        else str(item)
        for item in array.flat[:_SHOWN_VALUES]
    ]
    return " ".join(words + ["..."] * (array.size > _SHOWN_VALUES))
