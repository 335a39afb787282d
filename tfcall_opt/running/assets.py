"""The files that a running model may read: those in its own folder that it names as assets."""

from __future__ import annotations

import os

from tfcall_opt.interpreter.values import Array
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.types import Type


class ModelAssets:
    """The readers are imported on first use: most models have no assets."""

    def __init__(self, root: Operation) -> None:
        self._root = root
        self._paths: set[bytes] = set()

    def path(self, asset: Operation) -> bytes:
        from tfcall_opt.formats.tensorflow.assets import asset_path

        self._paths.add(path := os.fsencode(asset_path(self._root, asset)))
        return path

    def content(self, path: bytes, reader: Operation) -> bytes:
        from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file

        return bytes(map_file(self._allowed(path, reader)))

    def vocabulary(self, path: bytes, reader: Operation, elements: tuple[Type, Type]) -> list[Array]:
        from tfcall_opt.formats.tensorflow.vocabularies import read_vocabulary

        columns = read_vocabulary(self._allowed(path, reader), reader, elements)
        return [column.as_python() for column in columns if isinstance(column, ElementsAttr)]

    def _allowed(self, path: bytes, reader: Operation) -> str:
        if path not in self._paths:
            raise reader.error(
                f"would read '{os.fsdecode(path)}', and a run reads only a SavedModel's assets"
            )
        return os.fsdecode(path)
