"""Input that is kept as text, because it holds custom syntax that we do not know.

It is one operation of a module, with unknown effects and no body, so `has_body` keeps every pass out of it.
Its attributes are `text`, `culprit` (the op whose syntax is unknown) and `mentions` (every symbol in the
text), and for a function also its name and type.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OpInfo
from tfcall_opt.ir.spelling import Attribute, SymbolRefAttr

_VERBATIM = OpInfo("verbatim text", None)


def keep_as_text(text: str, culprit: str, header: Mapping[str, Attribute], location: Location) -> Operation:
    attrs = DictAttr.of({**header, "text": StringAttr(text), "culprit": StringAttr(culprit)})
    return Operation(_VERBATIM, attrs=attrs, location=location)


def revise_text(op: Operation, text: str, mentions: tuple[SymbolRefAttr, ...]) -> None:
    op.attrs = op.attrs.updated({"text": StringAttr(text), "mentions": ArrayAttr(mentions)})


def is_kept_as_text(op: Operation) -> bool:
    return op.info is _VERBATIM


def kept_text(op: Operation) -> str:
    return op.attr("text", StringAttr).value


def unknown_op(op: Operation) -> str:
    """The op whose syntax is the reason for keeping this text."""
    return op.attr("culprit", StringAttr).value


def words_in(op: Operation) -> list[str]:
    """All in kept text that may be a keyword, or the name of an op or attribute."""
    return re.findall(r"(?<![\w@$%#!^.])[A-Za-z_][\w.]*", kept_text(op))
