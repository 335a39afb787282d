"""The comparisons: what we run, beside which peer, on which input."""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy

import tfcall_opt
from tfcall_opt.dialects.tf.signatures import DEFAULT_SIGNATURE, keys_of, signatures_of
from tools.benchmark.inputs import INPUTS
from tools.benchmark.measuring import Command

_HERE = Path(__file__).parent
_NETWORKS = ("mobilenet_v2", "resnet50", "densenet201", "encoder")
_EXPORTS = ("densenet201.mlir", "densenet201-located.mlir")
_GENERIC = "densenet201-generic.mlir"
_TEXTS = [f"{name}.mlir" for name in INPUTS]
_FLATTEN = "func.func(tf-executor-to-functional-conversion),inline,symbol-dce"
_RECURRENT = "lstm"
NAMES = (*_TEXTS, *_NETWORKS, _RECURRENT, *_EXPORTS, _GENERIC)
JOBS = ("freeze", "run", "onnx", "stablehlo", "text", "growth")
_IMPORTED = "TensorFlow, after its import"


class Row(NamedTuple):
    input: str
    work: str
    ours: Command
    peer_name: str
    peer: Command


def _inside(python: str, *words: str, times_itself: bool = True) -> Command:
    return Command([python, "-P", str(_HERE / "peers.py"), *words], times_itself)


class Bench(NamedTuple):
    """Each of `JOBS` is a method. It makes the inputs that it needs, and gives no rows for a missing peer."""

    folder: Path
    wanted: Collection[str]
    mlir_opt: str | None
    tensorflow: str | None
    tf2onnx: str | None

    def freeze(self) -> Iterator[Row]:
        target = self._path("output.pb")
        for python, name in self._each(self.tensorflow, _NETWORKS):
            ours = self._ours(["--freeze", "--simplify", "-o", target], name)
            peer = _inside(python, "tensorflow_freeze", self._path(name), target)
            yield Row(name, "--freeze --simplify -o x.pb", ours, _IMPORTED, peer)

    def run(self) -> Iterator[Row]:
        for python, name in self._each(self.tensorflow, ("resnet50", "encoder")):
            request = self._path(f"{name}.npy")
            peer = _inside(python, "tensorflow_run", self._path(name), request, times_itself=False)
            yield Row(name, "--run", self._ours(["--run", request], name), "TensorFlow", peer)

    def onnx(self) -> Iterator[Row]:
        for python, name in self._each(self.tensorflow and self.tf2onnx, (*_NETWORKS, _RECURRENT)):
            ours, theirs, request = (self._path(name + end) for end in (".onnx", "-tf2onnx.onnx", ".npy"))
            flags = ["--saved-model", self._path(name), "--signature_def=serving_default", "--opset=18"]
            peer = Command([python, "-m", "tf2onnx.convert", *flags, "--output", theirs])
            yield Row(name, "-o x.onnx", self._ours(["-o", ours], name), "tf2onnx", peer)
            first, second = (_inside(python, "onnx_requests", path, request) for path in (ours, theirs))
            yield Row(name, "20 requests in ONNX Runtime", first, "tf2onnx's result", second)

    def stablehlo(self) -> Iterator[Row]:
        target = self._path("output.mlirbc")
        for python, name in self._each(self.tensorflow, _NETWORKS):
            request = numpy.load(self._path(f"{name}.npy"))
            sizes = [*map(str, request.shape)]
            [key] = keys_of(signatures_of(tfcall_opt.load(self._path(name)).op)[DEFAULT_SIGNATURE]).inputs
            conversion = f"--convert-tf-to-stablehlo=input-shapes={key}:{'x'.join(sizes)}"
            ours = self._ours(
                ["--signature=serving_default", conversion, "--emit=bytecode", "-o", target], name
            )
            peer = _inside(python, "tensorflow_to_stablehlo", self._path(name), ",".join(sizes), target)
            yield Row(name, "--convert-tf-to-stablehlo", ours, _IMPORTED, peer)

    def text(self) -> Iterator[Row]:
        pipelines = {**dict.fromkeys(_EXPORTS, ("flatten", _FLATTEN)), "ops-100k.mlir": ("inline", "inline")}
        for python, name in self._each(self.tensorflow, pipelines):
            ours = _inside(sys.executable, "our_passes", self._path(name), pipelines[name][0])
            peer = _inside(python, "tensorflow_passes", self._path(name), pipelines[name][1])
            yield Row(name, f"--{pipelines[name][0]}, after start-up", ours, _IMPORTED, peer)
        flags = {"small.mlir": ["--inline"], "ops-100k.mlir": [], "weights-80mb.mlir": ["--inline"]}
        # mlir-opt knows no tf_executor, so it can only print that in generic form.
        flags |= {_GENERIC: ["--mlir-print-op-generic"]} if self.tensorflow else {}
        for mlir_opt, name in self._each(self.mlir_opt, flags):
            peer = Command([mlir_opt, "--allow-unregistered-dialect", self._path(name)])
            yield self._row(name, flags[name], "mlir-opt, no pass", peer)

    def growth(self) -> Iterator[Row]:
        tenths = {"chain-10k.mlir": "chain-1k", "fanout-50k.mlir": "fanout-5k", "ops-100k.mlir": "ops-10k"}
        for _, name in self._each(sys.executable, tenths):
            self._make_input(tenth := f"{tenths[name]}.mlir")
            yield self._row(
                name, ["--inline"], f"ourselves on {tenths[name]}", self._ours(["--inline"], tenth)
            )

    def _each(self, peer: str | None, names: Iterable[str]) -> Iterator[tuple[str, str]]:
        for name in names:
            if peer and name in self.wanted:
                self._make_input(name)
                yield peer, name

    def _path(self, name: str) -> str:
        return str(self.folder / name)

    def _ours(self, flags: list[str], name: str) -> Command:
        return Command([str(Path(sysconfig.get_path("scripts"), "tfcall-opt")), *flags, self._path(name)])

    def _row(self, name: str, flags: list[str], peer_name: str, peer: Command) -> Row:
        return Row(name, " ".join(flags) or "no pass", self._ours(flags, name), peer_name, peer)

    def _make_input(self, name: str) -> None:
        path = self.folder / name
        if path.exists():
            return
        if name in _TEXTS:
            path.write_text(INPUTS[path.stem]())
        elif name == _GENERIC:
            self._make_input(_EXPORTS[0])
            self._ours(["--mlir-print-op-generic", "-o", str(path)], _EXPORTS[0]).measure()
        else:
            network = path.stem.removesuffix("-located")
            Command(
                [self.tensorflow or "", "-P", str(_HERE / "networks.py"), network, str(self.folder)]
            ).measure()
