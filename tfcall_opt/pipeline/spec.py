"""A pipeline as it was written: names and raw option values, not yet checked against any pass."""

from collections.abc import Mapping
from typing import NamedTuple

from tfcall_opt.ir.locations import UNKNOWN, Location


class RawOption(NamedTuple):
    text: str | None  # None for a name without `=`
    items: tuple[str, ...]
    location: Location


class PassSpec(NamedTuple):
    name: str
    options: Mapping[str, RawOption] = {}
    location: Location = UNKNOWN


class Pipeline(tuple["PassSpec | NestSpec", ...]):
    def __str__(self) -> str:
        return ",".join(map(_spell, self))


class NestSpec(NamedTuple):
    anchor: str
    steps: Pipeline
    location: Location = UNKNOWN


def _spell(step: PassSpec | NestSpec) -> str:
    if isinstance(step, NestSpec):
        return f"{step.anchor}({step.steps})"
    options = [
        name if raw.text is None else f"{name}={_spell_option(raw)}" for name, raw in step.options.items()
    ]
    return step.name + (f"{{{' '.join(options)}}}" if options else "")


def _spell_option(raw: RawOption) -> str:
    """Text that reads back as the same text and the same items."""
    text = raw.text or ""
    if raw.items == (text,) or not text:
        return quote_value(text)
    return f"{{{text}}}"


def quote_value(text: str) -> str:
    if not any(character in text for character in " \t\n{}()[],'\""):
        return text
    return f"'{text}'" if "'" not in text else f'"{text}"' if '"' not in text else f"{{{text}}}"
