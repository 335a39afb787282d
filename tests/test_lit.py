import subprocess

import pytest

from support import ROOT, environment


@pytest.mark.parametrize("path", sorted((ROOT / "tests/lit").glob("*.mlir")), ids=lambda path: path.stem)
def test_lit(path, tmp_path):
    command = ["lit", "--verbose", "-j1", f"--param=scratch={tmp_path}", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, env=environment())
    assert result.returncode == 0, result.stdout + result.stderr
