import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from support import environment

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def tool(tmp_path):
    """Runs the command in a scratch folder. Text in and out is UTF-8."""

    def run(*arguments, input="", **options):
        command = [sys.executable, "-m", "tfcall_opt", *map(str, arguments)]
        options = {"capture_output": True, "env": environment(), **options}
        result = subprocess.run(command, input=input, cwd=tmp_path, encoding="utf-8", **options)
        assert "Traceback" not in (result.stderr or "")
        return result

    return run
