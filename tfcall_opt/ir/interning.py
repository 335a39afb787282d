"""Immutable objects that exist once per value, so that `is` compares them and hashing is free."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile
from typing import Any, Generic, TypeVar, dataclass_transform
from weakref import ref

T = TypeVar("T")


class _Entry(ref[Any]):
    """Weak, so that a long-running caller's memory goes with its modules."""

    __slots__ = ("key",)
    key: tuple[object, ...]


_entries: dict[tuple[object, ...], _Entry] = {}


def _forget(entry: _Entry, entries: dict[tuple[object, ...], _Entry] = _entries) -> None:
    if entries.get(entry.key) is entry:
        del entries[entry.key]


@dataclass_transform(eq_default=False)
class Interned(type):
    """Annotated fields are the constructor's positional arguments, as in a dataclass.

    Real dataclasses take half a millisecond each to define, which start-up cannot spare.
    """

    _fields: tuple[str, ...]
    _defaults: tuple[object, ...]

    def __init__(cls, *definition: Any) -> None:
        super().__init__(*definition)
        cls._fields = (*getattr(cls, "_fields", ()), *vars(cls).get("__annotations__", ()))
        optional = takewhile(lambda name: hasattr(cls, name), reversed(cls._fields))
        cls._defaults = tuple([getattr(cls, name) for name in optional])[::-1]

    def __call__(cls, *fields: object) -> Any:
        names = cls._fields
        if len(fields) < len(names):
            fields += cls._defaults[len(fields) - len(names) :]
        key = (cls, fields)
        entry = _entries.get(key)
        instance = entry and entry()
        if instance is None:
            instance = object.__new__(cls)  # type: ignore[arg-type]
            instance.__dict__.update(zip(names, fields, strict=True))
            entry = _Entry(instance, _forget)
            entry.key = key
            # Another thread may have got here first.
            first = _entries.setdefault(key, entry)()
            if first is not None:
                return first
            _entries[key] = entry
        return instance


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that makes its first use slow in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value
