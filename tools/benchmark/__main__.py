"""The benchmark's command, and the table of its results."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import click

from tools.benchmark.rows import JOBS, NAMES, Bench, Row

_COLUMNS = "Input | We run | Peer | Our time | Peer's time | Ratio | Our memory | Peer's memory | Ratio"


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


def _python_with(library: str, python: str) -> str | None:
    probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{library}'))"
    has_it = shutil.which(python) and not subprocess.run([python, "-c", probe], check=False).returncode
    return python if has_it else None


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES), metavar="[INPUT]...")
@click.option("--job", "jobs", multiple=True, type=click.Choice(JOBS), help="Only the rows of this job.")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True, help="Runs of each side.")
@click.option("--inputs", type=click.Path(file_okay=False), help="Keep the inputs here, and use those found.")
@click.option("--tensorflow", metavar="PYTHON", default=sys.executable, help="A Python that has TensorFlow.")
@click.option("--tf2onnx", metavar="PYTHON", default=sys.executable, help="One with tf2onnx and onnxruntime.")
def main(
    names: tuple[str, ...],
    jobs: tuple[str, ...],
    runs: int,
    inputs: str | None,
    tensorflow: str,
    tf2onnx: str,
) -> None:
    """Time tfcall-opt and the peers that are installed, on all inputs or those named. Prints Markdown."""
    peers = {
        "mlir-opt": shutil.which("mlir-opt-22") or shutil.which("mlir-opt"),
        "TensorFlow": _python_with("tensorflow", tensorflow),
        "tf2onnx": _python_with("tf2onnx", tf2onnx),
    }
    for name in [name for name, found in peers.items() if not found]:
        click.echo(f"{name} was not found, so its rows are left out.", err=True)
    has_failed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(inputs or scratch).resolve(), names or NAMES, *peers.values())
        bench.folder.mkdir(parents=True, exist_ok=True)
        click.echo(f"| {_COLUMNS} |\n|---|---|---|{'--:|' * 6}")
        for job in jobs or JOBS:
            for row in getattr(bench, job)():
                try:
                    click.echo(f"| {' | '.join(_compare(row, runs))} |")
                except click.ClickException as failure:
                    click.echo(f"{row.input}, {row.work}: {failure.message}", err=True)
                    has_failed = True
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
