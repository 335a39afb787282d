"""Timing one process, and taking its peak memory."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

# A child's peak memory starts at its parent's, so a bare interpreter starts the command.
_LAUNCHER = """
import os, sys, time
output = (os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT, 0o600)
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=[output]), 0)
print(time.perf_counter() - start, usage.ru_maxrss)
sys.exit(status != 0)
"""
_RSS_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Measure(NamedTuple):
    seconds: float
    megabytes: float


class Command(NamedTuple):
    words: Sequence[str]
    # Whether it prints the seconds that count, in place of the whole process's.
    times_itself: bool = False

    def measure(self) -> Measure:
        # Each run writes a new file: to replace one safely we wait for the disk, and the peers do not.
        if "-o" in self.words:
            Path(self.words[self.words.index("-o") + 1]).unlink(missing_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "output")
            launch = [sys.executable, "-S", "-c", _LAUNCHER, str(output), *self.words]
            result = subprocess.run(launch, capture_output=True, text=True, check=False)
            if result.returncode:
                raise click.ClickException(f"{self.words[0]} failed: {result.stderr[-500:]}")
            seconds, memory = map(float, result.stdout.split())
            return Measure(
                float(output.read_text()) if self.times_itself else seconds, memory / _RSS_PER_MEGABYTE
            )
