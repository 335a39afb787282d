"""`--diff`: the change to a file, in a form that `patch` applies."""

from __future__ import annotations

import difflib
import re


def unified_diff(name: str, before: str, after: str) -> list[str]:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    lines = difflib.unified_diff(old, new, name, name)
    return [line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines]
