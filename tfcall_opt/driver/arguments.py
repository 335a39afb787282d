"""Taking the pass flags out of a command line, in order, and spelling the rest as click expects."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tfcall_opt.ir.diagnostics import OptError

# Scripts pass these to mlir-opt, and they mean nothing here.
_HARMLESS = (
    "allow-unregistered-dialect",
    "mlir-disable-threading",
    "mlir-print-assume-verified",
    "mlir-print-op-on-diagnostic",
    "mlir-print-stacktrace-on-diagnostic",
    "mlir-timing-display",
    "mlir-pass-statistics-display",
)
_TRUTH = {"": True, "true": True, "1": True, "false": False, "0": False}


class PassFlag(NamedTuple):
    name: str
    options: str


def lift_pass_flags(
    arguments: Sequence[str], takes_value: Mapping[str, bool]
) -> tuple[tuple[PassFlag, ...], list[str]]:
    """A flag that is not the driver's is taken for a pass. As in LLVM's tools, one dash does for two."""
    passes, rest, words = [], [], iter(arguments)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        flag = f"-{name}" if len(name) == 1 else f"--{name}"
        flag = "--help" if flag == "-h" else flag
        if word == "--":
            rest += [word, *words]
        elif not word.startswith("-") or word == "-" or re.fullmatch(r"-j[0-9]+", word):
            rest.append(word)
        elif takes_value.get(flag):
            given = value if equals else next(words, None)
            if given is None:
                raise OptError(f"{flag} needs a value")
            rest += [flag, given]
        elif flag in takes_value:
            if value.lower() not in _TRUTH:
                raise OptError(f"{flag} takes true or false, not '{value}'")
            rest += [flag] * _TRUTH[value.lower()]
        elif name not in _HARMLESS:
            passes.append(PassFlag(name, value))
    return tuple(passes), rest
