"""An ONNX file as a model, with ONNX Runtime as its runtime."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy

from tfcall_opt.dialects.onnx.library import element_with, library
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE
from tfcall_opt.interpreter.values import Array, RequestError
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.types import TensorType
from tfcall_opt.running.models import Interface, Model, Tensors

_ONLY_FATAL = 4


class OnnxModel(Model):
    """Its requests and answers have their channels last, also for the ends that are `channels_first`."""

    runtime = "ONNX Runtime"

    def __init__(self, path: str, channels_first: Collection[str] = ()) -> None:
        try:
            runtime = import_module("onnxruntime")
        except ImportError:
            raise OptError(
                "ONNX Runtime is in an extra: run pip install '.[onnx]' in your clone of tfcall-opt"
            ) from None
        options = runtime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        try:
            self._session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no base of their own.
            raise OptError(f"ONNX Runtime does not load it: {error}") from None
        self._turned = channels_first
        inputs = {end.name: self._type(end) for end in self._session.get_inputs()}
        outputs = {end.name: self._type(end) for end in self._session.get_outputs()}
        self.interfaces = {DEFAULT_SIGNATURE: Interface(inputs, [*outputs])}

    def _type(self, end: Any) -> TensorType:
        """The runtime tells no scalar from a tensor of any rank."""
        name = end.type.removeprefix("tensor(").removesuffix(")")
        if name == "bfloat16" or not hasattr(library().TensorProto, name.upper()):
            raise OptError(f"'{end.name}' is a {end.type}, which ONNX Runtime does not exchange with numpy")
        sizes = [size if isinstance(size, int) else None for size in end.shape]
        if end.name in self._turned:
            sizes.append(sizes.pop(1))
        return TensorType(tuple(sizes) or None, element_with(getattr(library().TensorProto, name.upper())))

    def call(self, signature: str, request: Tensors) -> Tensors:
        feeds = {
            name: _as_text(name, numpy.moveaxis(array, -1, 1) if name in self._turned else array)
            for name, array in request.items()
        }
        # The main thread has to be in Python to hear Ctrl-C.
        with ThreadPoolExecutor(1) as thread:
            try:
                results = thread.submit(self._session.run, None, feeds).result()
            except Exception as error:
                raise RequestError(f"ONNX Runtime says: {error}") from None
        return {
            name: _as_bytes(numpy.moveaxis(array, 1, -1) if name in self._turned else array)
            for name, array in zip(self.interfaces[signature].outputs, results, strict=True)
        }


def _as_text(name: str, array: Array) -> Array:
    if array.dtype.kind != "O":
        return numpy.asarray(array, order="C")
    try:
        return numpy.array([item.decode() for item in array.flat], object).reshape(array.shape)
    except UnicodeDecodeError:
        raise OptError(f"a request's '{name}' is not UTF-8, and ONNX has no other strings") from None


def _as_bytes(array: Array) -> Array:
    if array.dtype.kind != "O":
        return array
    return numpy.array([item.encode() for item in array.flat], object).reshape(array.shape)
