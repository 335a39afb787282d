"""TensorFlow's device names, such as `/job:worker/replica:0/task:1/device:GPU:0`."""

from __future__ import annotations

import re
from functools import lru_cache

_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_FIELD = rf"""(?x)/(?: job:(?P<job>\*|{_NAME}) | replica:(?P<replica>\*|[0-9]+) | task:(?P<task>\*|[0-9]+)
           | device:(?P<type>\*|{_NAME})(?::(?P<id>\*|[0-9]+))?
           | (?P<short_type>cpu|CPU|gpu|GPU):(?P<short_id>\*|[0-9]+) )"""


def _parse(device: str) -> dict[str, str] | None:
    """The fields that are given and not `*`, or None if this is not a device name."""
    fields: dict[str, str] = {}
    position = 1 if device == "/" else 0
    while position < len(device):
        found = re.compile(_FIELD).match(device, position)
        if found is None:
            return None
        given = {name: value for name, value in found.groupdict().items() if value}
        if "short_type" in given:
            given = {"type": given["short_type"].upper(), "id": given["short_id"]}
        fields |= {
            name: value.lstrip("0") or "0"
            for name, value in ({"id": "*"} | given if "type" in given else given).items()
        }
        position = found.end()
    return {name: value for name, value in fields.items() if value != "*"}


@lru_cache(maxsize=1024)
def is_device_name(text: str) -> bool:
    return _parse(text) is not None


@lru_cache(maxsize=1024)
def device_type(device: str) -> str:
    """Such as "GPU", however the name spells it. Empty if the name leaves it open, or is none."""
    return (_parse(device) or {}).get("type", "")


@lru_cache(maxsize=1024)
def merge_devices(own: str, inherited: str) -> str:
    """`own`, with the fields that it leaves open taken from `inherited`."""
    if not own:
        return inherited
    fields, defaults = _parse(own), _parse(inherited)
    if fields is None or defaults is None:
        return own
    fields = defaults | fields
    text = "".join([f"/{name}:{fields[name]}" for name in ("job", "replica", "task") if name in fields])
    return f"{text}/device:{fields['type']}:{fields.get('id', '*')}" if "type" in fields else text
