"""The `tfcall-opt` command, and the life of its process."""

from __future__ import annotations

import gc
import os
import sys
from typing import NoReturn

from tfcall_opt.driver.arguments import split_arguments
from tfcall_opt.driver.files import STANDARD_STREAM, write_text
from tfcall_opt.driver.session import run_session
from tfcall_opt.driver.settings import FAILURE, SUCCESS, Settings
from tfcall_opt.ir.diagnostics import OptError

_INTERRUPTED = 130


def run(arguments: list[str]) -> int:
    """Do what the arguments say, and return the exit status."""
    try:
        passes, flags, inputs = split_arguments(arguments)
        settings = Settings(passes, inputs)
        if flags:
            # Importing click takes a third of a small run.
            from tfcall_opt.driver.command import apply_flags

            outcome = apply_flags(settings, flags)
            if isinstance(outcome, str):
                write_text(STANDARD_STREAM, [outcome, "\n"])
                return SUCCESS
            settings = outcome
        return run_session(settings)
    except OptError as error:
        print(error, file=sys.stderr)
        return FAILURE


def main() -> NoReturn:
    """A module is millions of objects that live to the end: collecting or freeing them only costs time."""
    gc.disable()
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:
        status = SUCCESS
    except KeyboardInterrupt:
        status = _INTERRUPTED
    os._exit(status)
