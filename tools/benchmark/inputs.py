"""The benchmark's inputs. Each is the same on every run."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

_ANY = "tensor<*xf32>"
_VARIABLE = "tensor<*x!tf_type.resource>"
_BLOCKS_PER_NETWORK = 8
_LAYERS_PER_BLOCK = 3


class _Function:
    """Collects ops, written plainly or each in an executor island, as in a fresh export."""

    def __init__(self, name: str, *, in_islands: bool = False, device: str = "") -> None:
        self.name = name
        self._in_islands = in_islands
        self._device = device
        self._types: dict[str, str] = {}
        self._lines: list[str] = []
        self.arguments: list[str] = []

    def argument(self, type: str = _ANY) -> str:
        self.arguments.append(name := f"%arg{len(self.arguments)}")
        self._types[name] = type
        return name

    def op(self, name: str, *operands: str, properties: str = "", type: str = _ANY) -> str:
        number = len(self._lines)
        result = f"%outputs_{number}" if self._in_islands else f"%{number}"
        start = (
            f"{result}, %control_{number} = tf_executor.island wraps" if self._in_islands else f"{result} ="
        )
        attributes = f" <{{{properties}}}>" * bool(properties) + f' {{device = "{self._device}"}}'
        signature = f"({', '.join(map(self._types.__getitem__, operands))}) -> {type}"
        self._lines.append(f'    {start} "tf.{name}"({", ".join(operands)}){attributes} : {signature}\n')
        self._types[result] = type
        return result

    def constant(self, value: object, type: str) -> str:
        return self.op("Const", properties=f"value = dense<{value}> : {type}", type=type)

    def call(self, callee: str, *operands: str, kind: str = "PartitionedCall") -> str:
        properties = f'config = "", config_proto = "", executor_type = "", f = @{callee}'
        return self.op(kind, *operands, properties=properties)

    def returning(self, value: str) -> str:
        arguments = ", ".join([f"{name}: {self._types[name]}" for name in self.arguments])
        body = "".join(self._lines)
        if self._in_islands:
            body = f"  %0 = tf_executor.graph {{\n{body}    tf_executor.fetch {value} : {_ANY}\n  }}\n"
            value = "%0"
        visibility = "" if self.name.startswith("main") else "private "
        head = f"func.func {visibility}@{self.name}({arguments}) -> {_ANY}"
        return f"{head} {{\n{body}  return {value} : {_ANY}\n}}\n"


def _residual_block(block: _Function, width: int) -> str:
    """Convolutions with batch normalization spelled out, the way Keras traces them."""
    x = shortcut = block.argument(f"tensor<1x?x?x{width}xf32>")
    for layer in range(_LAYERS_PER_BLOCK):
        kernel, *statistics = [block.op("ReadVariableOp", block.argument(_VARIABLE)) for _ in range(5)]
        x = block.op("Conv2D", x, kernel, properties=f'padding = "SAME", strides = [1, {layer + 1}, 1, 1]')
        mean, variance, scale, offset = [
            block.op("Reshape", value, block.constant([1, 1, 1, width], "tensor<4xi32>"))
            for value in statistics
        ]
        spread = block.op("AddV2", variance, block.constant("1.001000e-05", "tensor<f32>"))
        factor = block.op("Mul", block.op("Rsqrt", spread), scale)
        shift = block.op("Sub", offset, block.op("Mul", mean, factor))
        x = block.op("Relu", block.op("AddV2", block.op("Mul", x, factor), shift))
    return block.returning(block.op("Identity", block.op("AddV2", shortcut, x)))


def _networks(count: int, *, in_islands: bool) -> str:
    """Residual networks of about 600 ops each, every one on a task of its own."""
    functions = []
    for number in range(count):
        device = f"/job:worker/task:{number}"
        main = _Function(f"main{number}", in_islands=in_islands, device=device)
        x = main.argument()
        for level in range(_BLOCKS_PER_NETWORK):
            block = _Function(f"block{number}_{level}", in_islands=in_islands, device=device)
            functions.append(_residual_block(block, 16 << level))
            variables = [main.argument(_VARIABLE) for _ in block.arguments[1:]]
            x = main.call(block.name, x, *variables, kind="StatefulPartitionedCall")
        functions.append(main.returning(x))
    return "".join(functions)


def _calling(name: str, callees: Sequence[str]) -> str:
    function = _Function(name)
    x = function.op("Sin", function.argument())
    for callee in callees:
        x = function.call(callee, x)
    return function.returning(x)


def _chain(depth: int) -> str:
    names = [*[f"level{level}" for level in range(depth)], "main"]
    return "".join([_calling(name, names[max(level - 1, 0) : level]) for level, name in enumerate(names)])


def _fanout(calls: int) -> str:
    return _calling("leaf", []) + _calling("main", ["leaf"] * calls)


def _weights(layers: int) -> str:
    """Each layer has 4 MB of weights, which are 8 MB of text."""
    generator, functions = random.Random(0), []
    for number in range(layers):
        layer = _Function(f"layer{number}")
        digits = generator.randbytes(4 << 20).hex().upper()
        kernel = layer.constant(f'"0x{digits}"', "tensor<1024x1024xf32>")
        functions.append(layer.returning(layer.op("MatMul", layer.argument(), kernel)))
    return "".join(functions) + _calling("main", [f"layer{number}" for number in range(layers)])


INPUTS: dict[str, Callable[[], str]] = {
    "small": lambda: _chain(3),
    "ops-10k": lambda: _networks(17, in_islands=False),
    "ops-100k": lambda: _networks(170, in_islands=False),
    "islands-100k": lambda: _networks(170, in_islands=True),
    "weights-80mb": lambda: _weights(10),
    "chain-1k": lambda: _chain(1_000),
    "chain-10k": lambda: _chain(10_000),
    "fanout-5k": lambda: _fanout(5_000),
    "fanout-50k": lambda: _fanout(50_000),
}
