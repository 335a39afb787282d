import subprocess
import sys

import tfcall_opt
from support import INLINABLE, environment
from tools.benchmark import inputs


def test_the_copies_of_the_exports_flatten_to_one_function_each():
    assert tfcall_opt.optimize(inputs._exports(1, ""), "flatten").count("func.func @") == 3


def test_the_benchmark_prints_a_row_for_the_input_named(tmp_path):
    (tmp_path / "chain-10k.mlir").write_text(INLINABLE)
    command = [sys.executable, "-m", "tools.benchmark", "--runs=1", f"--inputs={tmp_path}", "chain-10k.mlir"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), check=True)
    _, _, row = result.stdout.splitlines()
    assert row.startswith("| chain-10k.mlir | --inline | ourselves on chain-1k |")
    assert (tmp_path / "chain-10k.mlir").read_text() == INLINABLE
