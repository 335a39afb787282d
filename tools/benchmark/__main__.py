"""The comparisons, and the table of their results."""

from __future__ import annotations

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from tools.benchmark.inputs import INPUTS
from tools.benchmark.measuring import Command

_HERE = Path(__file__).parent
_NETWORKS = ("mobilenet_v2", "resnet50", "densenet201", "encoder")
_EXPORTS = ("densenet201.mlir", "densenet201-located.mlir")
_GENERIC = "densenet201-generic.mlir"
_TEXTS = [f"{name}.mlir" for name in INPUTS]
_FLATTEN = "func.func(tf-executor-to-functional-conversion),inline,symbol-dce"
_COLUMNS = "Input | We run | Peer | Our time | Peer's time | Ratio | Our memory | Peer's memory | Ratio"


class Row(NamedTuple):
    input: str
    work: str
    ours: Command
    peer_name: str
    peer: Command


class Bench(NamedTuple):
    folder: Path
    mlir_opt: str | None
    tensorflow: str | None

    def rows(self) -> Iterator[Row]:
        if self.tensorflow:
            yield from self._beside_tensorflow(self.tensorflow)
        for name, flags in (
            ("small.mlir", ["--inline"]),
            ("ops-100k.mlir", []),
            ("weights-80mb.mlir", ["--inline"]),
            (_GENERIC, []),
        ):
            if self.mlir_opt and (self.tensorflow or name in _TEXTS):
                # mlir-opt knows no tf_executor, so it can only print that in generic form.
                flags += ["--mlir-print-op-generic"] * (name == _GENERIC)
                peer = Command([self.mlir_opt, "--allow-unregistered-dialect", self._path(name)])
                yield self._row(name, flags, "mlir-opt, no pass", peer)
        for name, tenth in (("chain-10k", "chain-1k"), ("fanout-50k", "fanout-5k"), ("ops-100k", "ops-10k")):
            peer = self._ours(["--inline"], f"{tenth}.mlir")
            yield self._row(f"{name}.mlir", ["--inline"], f"ourselves on {tenth}", peer)

    def _beside_tensorflow(self, python: str) -> Iterator[Row]:
        def inside(python: str, *words: str) -> Command:
            return Command([python, "-P", str(_HERE / "peers.py"), *words], times_itself=True)

        peer_name, target = "TensorFlow, after its import", self._path("output.pb")
        for name in _NETWORKS:
            ours = self._ours(["--freeze", "--simplify", "-o", target], name)
            peer = inside(python, "tensorflow_freeze", self._path(name), target)
            yield Row(name, "--freeze --simplify -o x.pb", ours, peer_name, peer)
        for name, pipeline, theirs in (
            *[(name, "flatten", _FLATTEN) for name in _EXPORTS],
            ("ops-100k.mlir", "inline", "inline"),
        ):
            ours = inside(sys.executable, "our_passes", self._path(name), pipeline)
            peer = inside(python, "tensorflow_passes", self._path(name), theirs)
            yield Row(name, f"--{pipeline}, after start-up", ours, peer_name, peer)

    def _path(self, name: str) -> str:
        return str(self.folder / name)

    def _ours(self, flags: list[str], name: str) -> Command:
        return Command([str(Path(sysconfig.get_path("scripts"), "tfcall-opt")), *flags, self._path(name)])

    def _row(self, name: str, flags: list[str], peer_name: str, peer: Command) -> Row:
        return Row(name, " ".join(flags) or "no pass", self._ours(flags, name), peer_name, peer)

    def make_inputs(self, row: Row) -> None:
        for name in (*_TEXTS, *_NETWORKS, *_EXPORTS, _GENERIC):
            if self._path(name) in (*row.ours.words, *row.peer.words):
                self._make_input(name)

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


def _compare(row: Row, runs: int) -> list[str]:
    """The two take turns, so that a slow moment of the machine falls on both."""
    pairs = [(row.ours.measure(), row.peer.measure()) for _ in range(runs)]
    sides = [*zip(*pairs, strict=True)]
    peaks = [max(run.megabytes for run in side) for side in sides]
    return [
        *(row.input, row.work, row.peer_name),
        *[f"{median(run.seconds for run in side):.3g} s" for side in sides],
        f"{median(ours.seconds / theirs.seconds for ours, theirs in pairs):.2f}",
        *[f"{peak:.0f} MB" for peak in peaks],
        f"{peaks[0] / peaks[1]:.2f}",
    ]


def _has_tensorflow(python: str) -> bool:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('tensorflow'))"
    return bool(shutil.which(python)) and not subprocess.run([python, "-c", probe], check=False).returncode


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice([*_TEXTS, *_NETWORKS, *_EXPORTS, _GENERIC]), metavar="[INPUT]..."
)
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True, help="Runs of each side.")
@click.option("--inputs", type=click.Path(file_okay=False), help="Keep the inputs here, and use those found.")
@click.option("--tensorflow", metavar="PYTHON", default=sys.executable, help="A Python that has TensorFlow.")
def main(names: tuple[str, ...], runs: int, inputs: str | None, tensorflow: str) -> None:
    """Time tfcall-opt and the peers that are installed, on all inputs or those named. Prints Markdown."""
    mlir_opt = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
    peers = {"mlir-opt": mlir_opt, "TensorFlow": tensorflow if _has_tensorflow(tensorflow) else None}
    for name in [name for name, found in peers.items() if not found]:
        click.echo(f"{name} was not found, so its rows are left out.", err=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(inputs or scratch).resolve(), *peers.values())
        bench.folder.mkdir(parents=True, exist_ok=True)
        click.echo(f"| {_COLUMNS} |\n|---|---|---|{'--:|' * 6}")
        for row in bench.rows():
            if not names or row.input in names:
                bench.make_inputs(row)
                click.echo(f"| {' | '.join(_compare(row, runs))} |")


if __name__ == "__main__":
    main()
