"""The kinds of flag. `Settings` declares each flag as a field of one of these kinds."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from tfcall_opt.formats.tensorflow.choice import UNTAGGED
from tfcall_opt.ir.diagnostics import OptError

T = TypeVar("T")
_TRUTH = {"": True, "true": True, "1": True, "false": False, "0": False}


class Heading:
    """As a field, it begins a group of flags in `--help`."""

    def __init__(self, title: str, *, is_hidden: bool = False) -> None:
        self.title = title
        self.is_hidden = is_hidden


class Flag(Generic[T]):
    """As a field, it gives its default until the instance has a value of its own."""

    default: T

    def __init__(self, help: str, value: str = "", *, short: str = "") -> None:
        """`value` names what follows the flag, if anything does."""
        self.help = help
        self.value = value
        self.short = short

    def __set_name__(self, owner: type, field: str) -> None:
        self.field = field
        self.name = "--" + field.rstrip("_").replace("_", "-")

    def __get__(self, settings: object, owner: type) -> T:
        return self.default

    def read(self, text: str, earlier: T) -> T:
        raise NotImplementedError


class Switch(Flag[bool]):
    default = False

    def read(self, text: str, earlier: bool) -> bool:
        if text.lower() not in _TRUTH:
            raise OptError(f"{self.name} takes true or false, not '{text}'")
        return _TRUTH[text.lower()]


class Text(Flag[str | None]):
    default = None

    def read(self, text: str, earlier: str | None) -> str:
        return text


class Path(Text):
    def read(self, text: str, earlier: str | None) -> str:
        if not text:
            raise OptError(f"the name of a file or folder to write to is empty, after {self.name}")
        return text


class Choice(Text):
    def __init__(self, help: str, value: str, choices: Sequence[str]) -> None:
        super().__init__(f"{help} One of {', '.join(choices)}.", value)
        self.choices = choices

    def read(self, text: str, earlier: str | None) -> str:
        if text not in self.choices:
            raise OptError(f"{self.name} takes one of {', '.join(self.choices)}, not '{text}'")
        return text


class Count(Flag[int | None]):
    default = None

    def __init__(self, help: str, minimum: int, *, short: str = "") -> None:
        super().__init__(help, "N", short=short)
        self.minimum = minimum

    def read(self, text: str, earlier: int | None) -> int:
        import click

        try:
            return int(click.IntRange(self.minimum)(text))
        except click.BadParameter as error:
            raise OptError(f"invalid value for {self.name}: {error.message}") from None


class Share(Flag[float | None]):
    default = None

    def read(self, text: str, earlier: float | None) -> float:
        with suppress(ValueError):
            if 0 <= (share := float(text)) < float("inf"):
                return share
        raise OptError(f"{self.name} takes a number of at least 0, such as 1e-3, not '{text}'")


class Repeated(Flag[tuple[str, ...]]):
    default = ()

    def read(self, text: str, earlier: tuple[str, ...]) -> tuple[str, ...]:
        return *earlier, text


class Names(Repeated):
    """Commas separate them, and the flag may be repeated."""

    def read(self, text: str, earlier: tuple[str, ...]) -> tuple[str, ...]:
        names = [name.strip() for name in text.split(",") if name.strip()]
        if not names:
            raise OptError(f"{self.name} needs a name")
        return *earlier, *names


class Tags(Names):
    """An empty value stands for the MetaGraph that has no tags."""

    def read(self, text: str, earlier: tuple[str, ...]) -> tuple[str, ...]:
        return super().read(text, earlier) if text else (UNTAGGED,)


class Pairs(Flag[tuple[tuple[str, str], ...]]):
    """Each use gives one `NAME=VALUE`."""

    default = ()

    def read(self, text: str, earlier: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise OptError(f"{self.name} takes {self.value}, not '{text}'")
        return (*earlier, (name, value))
