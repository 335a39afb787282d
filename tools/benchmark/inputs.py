"""The benchmark's inputs. Each is the same on every run.

`exports.json.xz` holds TensorFlow's text for three networks of `networks.py`. To make it again from those:

    python -m tools.benchmark.inputs FOLDER
"""

from __future__ import annotations

import json
import lzma
import random
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tfcall_opt

_EXPORTS = Path(__file__).with_name("exports.json.xz")
_NETWORKS = ("resnet50", "encoder", "lstm")
_LIFT = "tf-executor-to-functional-conversion"
_ANY, _MATRIX = "tensor<*xf32>", "tensor<1024x1024xf32>"


def _exports(copies: int, pipeline: str) -> str:
    """About 5,000 ops to a copy, each copy with its own symbols and on a task of its own."""
    texts = json.loads(lzma.decompress(_EXPORTS.read_bytes()))
    modules = {name: tfcall_opt.optimize(text, pipeline).strip().splitlines() for name, text in texts.items()}
    parts = [modules[_NETWORKS[0]][0]]
    for copy in range(copies):
        for name, lines in modules.items():
            body = re.sub(r'(?<=[ \[])@("?)', rf"@\1{name}{copy}_", "\n".join(lines[1:-1]))
            parts.append(body.replace('device = ""', f'device = "/job:worker/task:{copy}"'))
    return "\n".join([*parts, "}\n"])


class _Function:
    """A row of ops on one unranked argument."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._types = {"%arg0": _ANY}
        self._lines: list[str] = []

    def op(self, name: str, *operands: str, properties: str = "", type: str = _ANY) -> str:
        result = f"%{len(self._lines)}"
        attributes = f" <{{{properties}}}>" * bool(properties) + ' {device = ""}'
        signature = f"({', '.join(map(self._types.__getitem__, operands))}) -> {type}"
        self._lines.append(f'  {result} = "tf.{name}"({", ".join(operands)}){attributes} : {signature}\n')
        self._types[result] = type
        return result

    def returning(self, value: str) -> str:
        visibility = "" if self._name == "main" else "private "
        head = f"func.func {visibility}@{self._name}(%arg0: {_ANY}) -> {_ANY}"
        return f"{head} {{\n{''.join(self._lines)}  return {value} : {_ANY}\n}}\n"


def _calling(name: str, callees: Sequence[str]) -> str:
    function = _Function(name)
    x = function.op("Sin", "%arg0")
    for callee in callees:
        properties = f'config = "", config_proto = "", executor_type = "", f = @{callee}'
        x = function.op("PartitionedCall", x, properties=properties)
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
        kernel = layer.op("Const", properties=f'value = dense<"0x{digits}"> : {_MATRIX}', type=_MATRIX)
        functions.append(layer.returning(layer.op("MatMul", "%arg0", kernel)))
    return "".join(functions) + _calling("main", [f"layer{number}" for number in range(layers)])


INPUTS: dict[str, Callable[[], str]] = {
    "small": lambda: _chain(3),
    "ops-10k": lambda: _exports(2, _LIFT),
    "ops-100k": lambda: _exports(20, _LIFT),
    "islands-100k": lambda: _exports(20, ""),
    "weights-80mb": lambda: _weights(10),
    "chain-1k": lambda: _chain(1_000),
    "chain-10k": lambda: _chain(10_000),
    "fanout-5k": lambda: _fanout(5_000),
    "fanout-50k": lambda: _fanout(50_000),
}

if __name__ == "__main__":
    exported = {name: Path(sys.argv[1], f"{name}.mlir").read_text() for name in _NETWORKS}
    _EXPORTS.write_bytes(lzma.compress(json.dumps(exported).encode()))
