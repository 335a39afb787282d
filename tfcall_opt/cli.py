"""The `tfcall-opt` command, and the life of its process."""

import gc
import os
import sys


def run(arguments: list[str]) -> int:
    """Do what the arguments say, and return the exit status."""
    # Imported here, where Ctrl-C is handled and the garbage collector is off.
    from tfcall_opt.driver.arguments import read_arguments
    from tfcall_opt.driver.session import run_session
    from tfcall_opt.driver.settings import FAILURE
    from tfcall_opt.ir.diagnostics import OptError

    try:
        return run_session(read_arguments(arguments))
    except OptError as error:
        print(error, file=sys.stderr)
        return FAILURE


def main() -> None:
    """Never returns. A module is millions of objects: collecting or freeing them only costs time."""
    try:
        from tfcall_opt.driver.process import end_on_signals, guard_streams

        end_on_signals()
    except KeyboardInterrupt:
        os._exit(130)
    gc.disable()
    guard_streams()
    status = run(sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
