"""Reading a command line. click cannot: any unknown flag may be a pass, and the order of passes counts."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.driver.settings import FLAGS, HARMLESS, Settings
from tfcall_opt.ir.diagnostics import OptError

_BY_NAME = {name.lstrip("-"): flag for flag in FLAGS for name in (flag.name, flag.short) if name}


def read_arguments(arguments: Sequence[str]) -> Settings:
    """As in LLVM's tools, one dash does for two."""
    settings, words = Settings(), iter(arguments)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("-j") and word[2:].isdigit():
            name, equals, value = "j", "=", word[2:]
        taken, flag, names_passes = [word], _BY_NAME.get(name), False
        if word == "--":
            taken += words
            settings.files += taken[1:]
        elif not word.startswith("-") or word == "-":
            settings.files.append(word)
        elif flag:
            if flag.value and not equals:
                if (following := next(words, None)) is None:
                    raise OptError(f"{word} needs a value")
                taken.append(value := following)
            setattr(settings, flag.field, flag.read(value, getattr(settings, flag.field)))
            names_passes = flag.field in ("pass_pipeline", "run_reproducer")
        elif f"--{name}" not in HARMLESS:
            settings.passes.append((name, value))
            names_passes = True
        if names_passes:
            settings.passes_at = len(settings.other_words)
        else:
            settings.other_words += taken
    return settings
