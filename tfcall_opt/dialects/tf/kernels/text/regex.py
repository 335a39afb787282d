"""Kernels that match regular expressions. RE2's syntax is translated to Python's."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import groupby

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, scalar
from tfcall_opt.dialects.tf.kernels.text.strings import each
from tfcall_opt.ir.spelling import from_bytes, to_bytes

_ASCII_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\0-\x7f",
    "blank": r"\t ",
    "cntrl": r"\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
    r"\d": "0-9",
    r"\s": r"\t\n\f\r ",
    r"\w": "0-9A-Za-z_",
}
# Python's `\B` does not match in an empty string.
_ANCHORS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?!(?a:\b))"}
_CONTROLS = dict(zip("aftnrv", "\a\f\t\n\r\v", strict=True))
# Bytes that are not UTF-8 are held as these, and match nothing.
_INVALID = r"\udc80-\udcff"

_ESCAPE = r"\\(?:[pP](?:\{[^}]*\}|.)|x(?:\{[^}]*\}|..)|0[0-7]{0,2}|[1-7][0-7]{1,2}|.)"
_MEMBER = re.compile(rf"(?s)(\[:\^?\w+:\]|{_ESCAPE}|.)(?:-({_ESCAPE}|.))?")
_TOKEN = re.compile(
    rf"""(?sx) \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | \[(?P<negated>\^?+)(?P<members>\]?+(?:\[:\^?\w+:\]|\\.|[^]\\])*)\]
    | \(\?(?P<flags>[imsU]*(?:-[imsU]+)?)(?P<scope>[:)])
    | (?P<group>\((?:\?P?<\w+>|(?!\?)))
    | (?P<repeat>[*+?]|\{{\d+(?:,\d*)?\}})(?P<lazy>\??)
    | {_ESCAPE} | ."""
)


def _ranges(belongs: Callable[[str], object], limit: int) -> str:
    runs = [[*run] for is_in, run in groupby(range(limit), lambda code: bool(belongs(chr(code)))) if is_in]
    return "".join([f"\\U{run[0]:08x}-\\U{run[-1]:08x}" for run in runs])


@cache
def _named_class(token: str) -> str | None:
    """What goes between brackets for `\\d`, `[:alpha:]`, `\\p{Lu}` and the like."""
    if token[:2] in (r"\p", r"\P"):
        name = token[2:].strip("{}")
        is_negated, name = (token[1] == "P") != name.startswith("^"), name.removeprefix("^")
        is_known = name == "Any" or re.fullmatch("[CLMNPSZ][a-z]?", name)
        require(is_known, "uses the script {}, which only TensorFlow has a table for", name)

        def belongs(character: str) -> bool:
            category = unicodedata.category(character)
            is_in = name == "Any" or (category != "Cn" and category.startswith(name))
            return is_in != is_negated and category != "Cs"

        return _ranges(belongs, sys.maxunicode + 1)
    name = token.strip("[:^]") if token.startswith("[:") else token.lower()
    if (members := _ASCII_CLASSES.get(name)) is None or not (token[1].isupper() or token.startswith("[:^")):
        return members
    return _ranges(re.compile(f"[^{members}]").match, 128) + r"\x80-\ud7ff\ue000-\U0010ffff"


def _character(token: str) -> str:
    if len(token) > 1:
        letter = token[1]
        if letter == "x" or (letter.isdigit() and (letter == "0" or len(token) > 2)):
            token = chr(int(token[2:].strip("{}"), 16) if letter == "x" else int(token[1:], 8))
        elif letter in _CONTROLS or (letter.isascii() and not letter.isalnum()):
            token = _CONTROLS.get(letter, letter)
        else:
            raise re.error(f"no escape {token}")
    return re.escape(token)


def _members(text: str) -> Iterator[str]:
    at = 0
    while match := _MEMBER.match(text, at):
        named = _named_class(match[1]) if len(match[1]) > 1 else None
        yield named or "-".join(map(_character, filter(None, match.groups())))
        at = match.end(1 if named else 0)


def _atom(token: re.Match[str], flags: frozenset[str]) -> str:
    text = token[0]
    if text in _ANCHORS:
        return _ANCHORS[text]
    if text in ("^", "$"):
        return f"(?m:{text})" if "m" in flags else r"\A" if text == "^" else r"\Z"
    if text == ".":
        return f"[^{_INVALID}]" if "s" in flags else rf"[^\n{_INVALID}]"
    if text in ("[", "(", "\\"):
        raise re.error(f"nothing valid follows {text}")
    if token["quoted"] is not None:
        atoms = [*map(re.escape, token["quoted"])]
    elif token["members"] is not None:
        atoms = [f"[{'^' + _INVALID if token['negated'] else ''}{''.join(_members(token['members']))}]"]
    else:
        atoms = [f"[{''.join(_members(text))}]" if len(text) > 1 else re.escape(text)]
    return "".join([f"(?i:{atom})" if "i" in flags else atom for atom in atoms])


def _translated(pattern: str) -> Iterator[str]:
    """Flags are applied to each atom, since in RE2 they may change anywhere, until the end of the group."""
    scopes, was_repeat = [frozenset[str]()], False
    for token in _TOKEN.finditer(pattern):
        if token["scope"]:
            added, _, removed = token["flags"].partition("-")
            flags = scopes[-1].union(added).difference(removed)
            scopes[len(scopes) - (token["scope"] == ")") :] = [flags]
            yield "(?:" if token["scope"] == ":" else ""
        elif token["group"]:
            scopes.append(scopes[-1])
            yield "("
        elif token["repeat"]:
            if was_repeat:
                raise re.error("a repetition is repeated")
            yield token["repeat"] + "?" * (bool(token["lazy"]) != ("U" in scopes[-1]))
        elif token[0] in (")", "|"):
            if token[0] == ")" and len(scopes) > 1:
                scopes.pop()
            yield token[0]
        else:
            yield _atom(token, scopes[-1])
        was_repeat = bool(token["repeat"])


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile("".join(_translated(pattern)))
    except re.error as error:
        raise NotEvaluableError(f"has an invalid pattern {pattern!r:.80}: {error.msg}") from None


@kernel("RegexFullMatch", "StaticRegexFullMatch")
def _match(x: Array, given: Array | None = None, *, pattern: str = "") -> Array:
    matches = _compiled(pattern if given is None else from_bytes(scalar(given))).fullmatch
    return each(lambda text: bool(matches(from_bytes(text))), x)


@kernel("RegexReplace", "StaticRegexReplace")
def _replace(x: Array, *given: Array, replace_global: bool, pattern: str = "", rewrite: str = "") -> Array:
    """Unlike Python, RE2 takes no empty match right after another match."""
    pattern, rewrite = [from_bytes(scalar(text)) for text in given] or (pattern, rewrite)
    compiled, parts = _compiled(pattern), re.split(r"(?s)\\(.?)", rewrite)
    if any(part.isdigit() and int(part) > compiled.groups for part in parts[1::2]):
        return x

    def replacement(match: re.Match[str]) -> Iterator[str]:
        for at, part in enumerate(parts):
            if at % 2 and part != "\\" and not part.isdigit():
                return
            yield (match[int(part)] or "") if at % 2 and part.isdigit() else part

    def replaced(data: bytes) -> bytes:
        text, pieces, done, at = from_bytes(data), list[str](), 0, 0
        while at <= len(text) and (replace_global or not pieces) and (match := compiled.search(text, at)):
            if pieces and match.end() == done:
                at += 1
            else:
                pieces += text[done : match.start()], *replacement(match)
                done = at = match.end()
        return to_bytes("".join(pieces) + text[done:])

    return each(replaced, x)
