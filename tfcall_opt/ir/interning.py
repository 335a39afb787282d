"""Immutable objects that exist once per value, so that `is` compares them and hashing is free."""

from __future__ import annotations

from typing import Any, dataclass_transform
from weakref import WeakValueDictionary

# Weak, so that a long-running caller's memory goes with its modules.
_instances: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()


@dataclass_transform(eq_default=False)
class Interned(type):
    """Annotated fields are the constructor's positional arguments, as in a dataclass.

    Real dataclasses take half a millisecond each to define, which start-up cannot spare.
    """

    _fields: tuple[str, ...]

    def __init__(cls, *definition: Any) -> None:
        super().__init__(*definition)
        cls._fields = (*getattr(cls, "_fields", ()), *vars(cls).get("__annotations__", ()))

    def __call__(cls, *fields: object) -> Any:
        names = cls._fields
        if len(fields) < len(names):
            fields += tuple([getattr(cls, name) for name in names[len(fields) :]])
        key = (cls, *fields)
        instance = _instances.get(key)
        if instance is None:
            instance = super().__call__()
            instance.__dict__.update(zip(names, fields, strict=True))
            instance = _instances.setdefault(key, instance)
        return instance
