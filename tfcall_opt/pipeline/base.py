"""`Pass` and `option`. A pass's fields and docstring are its only declaration."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar, cast

from tfcall_opt.inline.decisions import DecisionLog
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.spec import Pipeline, RawOption, quote_value
from tfcall_opt.pipeline.text import parse_pipeline

# Among the `works_on` of a pass: any op that is a call.
ANY_CALL = "any call"
T = TypeVar("T")
_BOOLEANS = {None: True, "": True, "true": True, "1": True, "false": False, "0": False}


class Option(NamedTuple):
    default: object
    help: str
    choices: Sequence[str]
    minimum: int | None

    def read(self, name: str, raw: RawOption) -> object:
        """The value that `raw` gives. The default's type says what kind of option this is."""
        text = raw.text or ""
        if isinstance(self.default, bool):
            if (raw.text and raw.text.lower()) in _BOOLEANS:
                return _BOOLEANS[raw.text and raw.text.lower()]
            wanted = "true or false"
        elif isinstance(self.default, int):
            if re.fullmatch(r"-?[0-9]{1,20}", text) and (self.minimum is None or int(text) >= self.minimum):
                return int(text)
            wanted = "an integer" + ("" if self.minimum is None else f" of at least {self.minimum}")
        elif isinstance(self.default, Pipeline):
            return parse_pipeline(text)
        elif isinstance(self.default, tuple):
            return raw.items
        elif not self.choices or text in self.choices:
            return text
        else:
            wanted = f"one of {', '.join(self.choices)}"
        raise OptError(f"option '{name}' needs {wanted}, not '{text}'", raw.location)


def option(default: T, help: str, *, choices: Sequence[str] = (), minimum: int | None = None) -> T:
    """Declare a field of a pass as an option: a bool, an int, a str, or a tuple of str."""
    return cast("T", Option(default, help, choices, minimum))


def spell_value(value: object) -> str:
    if isinstance(value, Pipeline):
        return str(value) if len(value) <= 1 else f"{{{value}}}"
    if isinstance(value, tuple):
        return ",".join(map(quote_value, value))
    return str(value).lower() if isinstance(value, bool) else quote_value(str(value))


def suggestion(name: str, known: Iterable[str], prefix: str = "") -> str:
    """The end of a message about a misspelt name."""
    from difflib import get_close_matches

    return "".join(
        [f"; did you mean '{prefix}{match}'?" for match in get_close_matches(name, list(known), 1)]
    )


class Pass:
    """A transformation. Subclass it, declare options as fields, and write `run`.

    `anchor` is the op that the pass runs on: "builtin.module", "func.func" (it then runs on each function
    that has a body), or "any". `name` is its flag, by default the class name with dashes.
    """

    name: ClassVar[str]
    anchor: ClassVar[str] = "builtin.module"
    options: ClassVar[Mapping[str, Option]] = {}
    # The ops, attributes or keywords that this pass acts on; none for anything. If text that is kept as it
    # is has one of them, the user is told that the pass could not reach it.
    works_on: ClassVar[Sequence[str]] = ()
    # Set while `run` runs.
    context: Context
    current_run: "Runner"

    def __init_subclass__(cls, *, name: str | None = None, anchor: str | None = None) -> None:
        cls.name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        cls.anchor = anchor or cls.anchor
        declared = {field: value for field, value in vars(cls).items() if isinstance(value, Option)}
        cls.options = {**cls.options, **declared}
        for field, declaration in declared.items():
            setattr(cls, field, declaration.default)

    def __init__(self, manager: "PipelineBuilder", given: Mapping[str, RawOption]) -> None:
        self.manager = manager
        # Counts of what the pass did, for `--mlir-pass-statistics`.
        self.statistics: Counter[str] = Counter()
        fields = {option_name(field): field for field in self.options}
        for name, raw in given.items():
            if name not in fields:
                hint = suggestion(name, fields) or f"; it has {', '.join(fields) or 'none'}"
                raise OptError(f"pass '{self.name}' has no option '{name}'{hint}", raw.location)
            setattr(self, fields[name], self.options[fields[name]].read(name, raw))

    def __str__(self) -> str:
        values: dict[str, Any] = {option_name(field): getattr(self, field) for field in self.options}
        spelled = " ".join([f"{name}={spell_value(value)}" for name, value in sorted(values.items())])
        return self.name + (f"{{{spelled}}}" if spelled else "")

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    def kept_attributes(self) -> Sequence[str]:
        """Those that it looks for on calls. The other passes of its pipeline hand them on."""
        return ()

    def begins_by_lifting(self) -> bool:
        """Whether it first lifts every executor graph that it can, so that a reader need not build them."""
        return False

    def run(self, op: Operation) -> None:
        raise NotImplementedError


def option_name(field: str) -> str:
    """A trailing underscore lets a Python keyword, such as `except`, name an option."""
    return field.rstrip("_").replace("_", "-")


class Nest(NamedTuple):
    """Steps to run on each op named `anchor` that is directly inside the current one."""

    anchor: str
    steps: list["Pass | Nest"]

    def passes(self) -> Iterator[Pass]:
        for step in self.steps:
            yield from step.passes() if isinstance(step, Nest) else (step,)

    def describe(self, indent: str = "") -> str:
        inner = indent + "  "
        lines = [step.describe(inner) if isinstance(step, Nest) else f"{inner}{step}" for step in self.steps]
        return f"{indent}{self.anchor}(\n" + ",\n".join(lines) + f"\n{indent})"


class PipelineBuilder(Protocol):
    """What a pass that runs others asks of the pass manager."""

    def build(self, pipeline: Pipeline, anchor: str) -> Nest: ...


class Runner(Protocol):
    """What a pass asks of the run that it is part of."""

    log: DecisionLog | None
    findings: Findings

    def steps(self, nest: Nest, op: Operation) -> None: ...

    def warn_kept_as_text(self, step: Pass, text: Operation) -> None: ...
