"""A module of StableHLO as a model, with JAX's XLA on the CPU as its runtime."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy

from tfcall_opt.dialects.tf.signatures import keys_of, signatures_of
from tfcall_opt.formats.bytecode.writer import bytecode_pieces
from tfcall_opt.interpreter.values import Array, RequestError
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.types import TensorType
from tfcall_opt.running.models import Interface, Model, Tensors

_RUNNABLE = ("stablehlo", "chlo", "func", "builtin")
# XLA cannot run quantized ops as they are.
_TO_MATH = """func.func(stablehlo-legalize-quant-to-math, chlo-legalize-to-stablehlo, canonicalize,
    shape-legalize-to-stablehlo)"""
_MOST_QUOTED = 400


class XlaModel(Model):
    """Each signature is compiled once for each set of sizes."""

    runtime = "XLA"

    def __init__(self, root: Operation, context: Context) -> None:
        try:
            self._jax = import_module("jax")
        except ImportError:
            raise OptError(
                "JAX is in an extra: run pip install '.[stablehlo]' in your clone of tfcall-opt"
            ) from None
        for op in root.walk():
            if op.info.dialect not in _RUNNABLE:
                raise OptError(f"XLA cannot run {op.name}, which is not converted", op.location)
        signatures = signatures_of(root)
        self.interfaces = {key: _interface(function) for key, function in signatures.items()}
        self._names = {key: symbol_name(function) for key, function in signatures.items()}
        self._code = b"".join(bytecode_pieces(root, context))
        self._programs: dict[tuple[str, tuple[tuple[int, ...], ...]], Any] = {}
        import_module("jaxlib.mlir.dialects.stablehlo").register_stablehlo_passes()
        if root.find("stablehlo.uniform_quantize", "stablehlo.uniform_dequantize"):
            try:
                self._code = _without_quantized_ops(self._code)
            except Exception as error:  # Its errors have no base of their own.
                raise OptError(f"XLA cannot run its quantized ops: {_quoted(error)}") from None

    def call(self, signature: str, request: Tensors) -> Tensors:
        interface = self.interfaces[signature]
        arrays = [request[name] for name in interface.inputs]
        # The main thread has to be in Python to hear Ctrl-C.
        with ThreadPoolExecutor(1) as thread:
            try:
                results = thread.submit(self._run, signature, arrays).result()
            except Exception as error:
                raise RequestError(f"XLA says: {_quoted(error)}") from None
        return dict(zip(interface.outputs, results, strict=True))

    def _run(self, signature: str, arrays: list[Array]) -> list[Array]:
        from jax.extend import backend
        from jaxlib import xla_client

        client, key = backend.get_backend("cpu"), (signature, tuple([array.shape for array in arrays]))
        device = client.local_devices()[0]
        with self._jax.enable_x64(True):
            if key not in self._programs:
                code, devices = self._refined(signature, arrays), xla_client.DeviceList((device,))
                self._programs[key] = client.compile_and_load(code, devices, xla_client.CompileOptions())
            results = self._programs[key].execute([self._jax.device_put(array, device) for array in arrays])
            return [*map(numpy.asarray, results)]

    def _refined(self, signature: str, arrays: list[Array]) -> Any:
        """The signature alone, as @main, with the sizes of these arguments."""
        from jax.extend.mlir import refine_polymorphic_shapes
        from jax.interpreters import mlir
        from jaxlib.mlir import ir

        with mlir.make_ir_context(), ir.Location.unknown():
            module = ir.Module.parse(self._code)
            table = ir.SymbolTable(module.operation)
            for name in {*self._names.values()} - {self._names[signature]}:
                table.erase(table[name])
            ir.SymbolTable.set_symbol_name(table[self._names[signature]], "main")
            types = [
                ir.RankedTensorType.get(array.shape, mlir.dtype_to_ir_type(array.dtype)) for array in arrays
            ]
            _apply(f"symbol-dce,stablehlo-refine-arguments{{types='{','.join(map(str, types))}'}}", module)
            code = mlir.module_to_bytecode(module)
        return refine_polymorphic_shapes(code, enable_shape_assertions=True, validate_static_shapes=True)


def _apply(passes: str, module: Any) -> None:
    from jaxlib.mlir import passmanager

    passmanager.PassManager.parse(f"builtin.module({passes})").run(module.operation)


def _without_quantized_ops(code: bytes) -> bytes:
    from jax.interpreters import mlir
    from jaxlib.mlir import ir

    with mlir.make_ir_context(), ir.Location.unknown():
        # JAX has no other way to load the dialect of quantized types.
        _apply("vhlo-legalize-to-stablehlo", ir.Module.create())
        module = ir.Module.parse(code)
        _apply(_TO_MATH, module)
        return bytes(mlir.module_to_bytecode(module))


def _quoted(error: Exception) -> str:
    return " ".join(str(error).split())[:_MOST_QUOTED]


def _interface(function: Operation) -> Interface:
    keys, inputs = keys_of(function), {}
    for name, type in zip(keys.inputs, function.body.argument_types, strict=True):
        if not isinstance(type, TensorType) or type.dtype_name() is None:
            raise OptError(f"'{name}' is a {type}, which XLA does not exchange with numpy", function.location)
        inputs[name] = type
    return Interface(inputs, keys.outputs)
