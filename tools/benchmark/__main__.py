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

_TENSORFLOW_SCRIPT = """
import sys, time
import tensorflow as tf
text = open(sys.argv[1]).read()
start = time.perf_counter()
tf.mlir.experimental.run_pass_pipeline(text, sys.argv[2])
print(time.perf_counter() - start)
"""
_FLATTEN = "func.func(tf-executor-to-functional-conversion),inline,symbol-dce"


class Row(NamedTuple):
    input: str
    flags: list[str]
    peer_name: str
    peer: Command


def _ours(flags: list[str], path: str) -> Command:
    return Command([str(Path(sysconfig.get_path("scripts"), "tfcall-opt")), *flags, path])


def _rows(paths: dict[str, str], mlir_opt: str | None, tensorflow: str | None) -> Iterator[Row]:
    inline = ["--inline"]
    if mlir_opt:
        for name, flags in (("small", inline), ("ops-100k", []), ("weights-80mb", inline)):
            peer = Command([mlir_opt, "--allow-unregistered-dialect", paths[name]])
            yield Row(name, flags, "mlir-opt, no pass", peer)
    if tensorflow:
        for name, flags, pipeline, is_whole in (
            ("ops-100k", inline, "inline", False),
            ("islands-100k", ["--flatten"], _FLATTEN, False),
            ("small", inline, "inline", True),
            ("ops-100k", inline, "inline", True),
        ):
            peer = Command([tensorflow, "-c", _TENSORFLOW_SCRIPT, paths[name], pipeline], not is_whole)
            yield Row(name, flags, "TensorFlow, " + ("whole script" if is_whole else "in-process"), peer)
    for name, tenth in (("chain-10k", "chain-1k"), ("fanout-50k", "fanout-5k"), ("ops-100k", "ops-10k")):
        yield Row(name, inline, f"ourselves on {tenth}", _ours(inline, paths[tenth]))


def _compare(row: Row, path: str, runs: int) -> list[str]:
    """The two take turns, so that a slow moment of the machine falls on both."""
    pairs = [(_ours(row.flags, path).measure(), row.peer.measure()) for _ in range(runs)]
    sides = [*zip(*pairs, strict=True)]
    return [
        *(row.input, " ".join(row.flags) or "no pass", row.peer_name),
        *[f"{median(run.seconds for run in side):.2f} s" for side in sides],
        f"{median(ours.seconds / theirs.seconds for ours, theirs in pairs):.2f}",
        *[f"{max(run.megabytes for run in side):.0f} MB" for side in sides],
    ]


def _has_tensorflow(python: str) -> bool:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('tensorflow'))"
    return bool(shutil.which(python)) and not subprocess.run([python, "-c", probe], check=False).returncode


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*INPUTS]), metavar="[INPUT]...")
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
        folder = Path(inputs or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        paths = {name: str(folder / f"{name}.mlir") for name in INPUTS}
        click.echo("| Input | We run | Peer | Our time | Peer's time | Ratio | Our memory | Peer's memory |")
        click.echo("|---|---|---|--:|--:|--:|--:|--:|")
        for row in _rows(paths, *peers.values()):
            if not names or row.input in names:
                for name, path in paths.items():
                    if (name == row.input or path in row.peer.words) and not Path(path).exists():
                        Path(path).write_text(INPUTS[name]())
                click.echo(f"| {' | '.join(_compare(row, paths[row.input], runs))} |")


if __name__ == "__main__":
    main()
