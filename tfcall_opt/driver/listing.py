"""The passes and their options as text, for `--list-passes` and the pass reference."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from tfcall_opt.pipeline.base import Pass, option_name, spell_value
from tfcall_opt.pipeline.registry import Registry


def describe_options(kind: type[Pass]) -> Iterator[tuple[str, str]]:
    """Each option with its default, and its help."""
    for field, declared in kind.options.items():
        choices = f" One of {', '.join(declared.choices)}." if declared.choices else ""
        yield f"{option_name(field)}={spell_value(declared.default)}", declared.help + choices


def list_passes(registry: Registry) -> str:
    lines = ["Passes:"]
    for name in registry.names():
        kind = registry.find(name)
        lines += [f"  --{name}", *_wrapped(kind.summary(), 6)]
        for default, help in describe_options(kind):
            lines += [f"      {default}", *_wrapped(help, 10)]
    return "\n".join(lines)


def _wrapped(text: str, indent: int) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(text, 79, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)
