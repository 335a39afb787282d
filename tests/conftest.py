import os
import pty
import subprocess
import sys
import termios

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


@pytest.fixture
def on_terminal(tool):
    """What the command draws on a terminal that is its standard error, and if asked its standard output."""

    def run(*arguments, columns=80, input="", with_stdout=False, **variables):
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, columns))
        streams = {"stdout": terminal if with_stdout else subprocess.DEVNULL, "stderr": terminal}
        tool(
            *arguments,
            input=input,
            env=environment(TERM="xterm", **variables),
            capture_output=False,
            **streams,
        )
        os.write(terminal, b"\0")
        drawn = b""
        while not drawn.endswith(b"\0"):
            drawn += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        return drawn[:-1].decode()

    return run


@pytest.fixture
def shell(tmp_path):
    """Runs a line of bash in the scratch folder. A pipe fails if any of its commands does."""

    def run(line, input=""):
        command = ["bash", "-o", "pipefail", "-c", line]
        options = {"capture_output": True, "encoding": "utf-8", "env": environment(), "timeout": 120}
        result = subprocess.run(command, input=input, cwd=tmp_path, **options)
        assert "Traceback" not in result.stderr
        return result

    return run
