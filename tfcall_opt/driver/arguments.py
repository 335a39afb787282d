"""Taking the pass flags out of a command line, in order, and spelling the rest as click expects."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.driver.flags import HARMLESS, SHORT, SWITCHES, VALUED
from tfcall_opt.ir.diagnostics import OptError

_TRUTH = {"": True, "true": True, "1": True, "false": False, "0": False}

# A pass's name, and the text of its options.
PassFlag = tuple[str, str]


def split_arguments(arguments: Sequence[str]) -> tuple[tuple[PassFlag, ...], list[str], tuple[str, ...]]:
    """The passes, the driver's flags and the inputs. As in LLVM's tools, one dash does for two."""
    passes, flags, inputs, words = [], [], list[str](), iter(arguments)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        flag = SHORT.get(f"-{name}", f"--{name}")
        if word == "--":
            inputs += words
        elif not word.startswith("-") or word == "-":
            inputs.append(word)
        elif word.startswith("-j") and word[2:].isdigit():
            flags.append(f"--jobs={word[2:]}")
        elif flag in VALUED:
            given = value if equals else next(words, None)
            if given is None:
                raise OptError(f"{word} needs a value")
            flags.append(f"{flag}={given}")
        elif flag in SWITCHES:
            if value.lower() not in _TRUTH:
                raise OptError(f"{flag} takes true or false, not '{value}'")
            flags += [flag] * _TRUTH[value.lower()]
        elif flag not in HARMLESS:
            passes.append((name, value))
    return tuple(passes), flags, tuple(inputs)
