import subprocess
import sys

import pytest

import tfcall_opt
from support import INLINABLE, environment
from tools.benchmark import inputs


@pytest.mark.parametrize("in_islands", [False, True])
def test_a_network_flattens_to_one_function(in_islands):
    assert tfcall_opt.optimize(inputs._networks(1, in_islands=in_islands), "flatten").count("func.func") == 1


def test_the_benchmark_prints_a_row_for_the_input_named(tmp_path):
    (tmp_path / "chain-10k.mlir").write_text(INLINABLE)
    command = [sys.executable, "-m", "tools.benchmark", "--runs=1", f"--inputs={tmp_path}", "chain-10k.mlir"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), check=True)
    _, _, row = result.stdout.splitlines()
    assert row.startswith("| chain-10k.mlir | --inline | ourselves on chain-1k |")
    assert (tmp_path / "chain-10k.mlir").read_text() == INLINABLE
