"""The facts that all operations of one name share. Behaviour is looked up through the context."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.python_values import check_text, to_attribute
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I32

# An unregistered op's `<{...}>` is kept among its attributes, under a name that no attribute can have.
OPAQUE_PROPERTIES = ""
# What the op's dialect declares; "nested" means those of its regions. `analysis/effects.py` knows more.
DeclaredEffects = Literal["none", "read", "allocate", "nested", "unknown"]


class OpFacts(TypedDict, total=False):
    """One row of the op table. In `operands` and `results`, `*name` is a group of any size."""

    registered: bool  # false for an op that TensorFlow's runtime knows but its MLIR dialect does not
    operands: list[str]
    results: list[str]
    regions: int  # -1 for any number
    successors: int  # likewise
    attributes: dict[str, str]  # the kind of each inherent attribute, by MLIR's class name
    required: list[str]
    defaults: dict[str, object]  # only those that are stored, and so print, when left out
    parents: list[str]
    traits: list[str]
    effects: DeclaredEffects
    callee: str  # the attribute that names the callee, if this is a direct call
    default_dialect: str  # the dialect whose prefix may be left out directly inside this op
    argument_name: str  # what the arguments of its regions print as, in place of `arg`


class OpInfo:
    def __init__(self, name: str, facts: OpFacts | None) -> None:
        self.name = name
        self.dialect = name.partition(".")[0]
        self.registered = facts is not None and facts.get("registered", True)
        facts = facts or {}
        self.operand_groups: Sequence[str] = facts.get("operands", ())
        self.result_groups: Sequence[str] = facts.get("results", ())
        is_variadic = any(group.startswith("*") for group in (*self.operand_groups, *self.result_groups))
        self.fixed_counts = None if is_variadic else (len(self.operand_groups), len(self.result_groups))
        self.region_count = facts.get("regions", 0)
        self.successor_count = facts.get("successors", 0)
        self.inherent: Mapping[str, str] = facts.get("attributes", {})
        self.required: Sequence[str] = facts.get("required", ())
        self.parents: Sequence[str] = facts.get("parents", ())
        self.effects: DeclaredEffects = facts.get("effects", "unknown")
        self.callee_attribute = facts.get("callee")
        self.default_dialect = facts.get("default_dialect", "")
        self.argument_name = facts.get("argument_name")
        self.traits = frozenset(facts.get("traits", ()))
        self.is_terminator = "IsTerminator" in self.traits
        self.needs_terminator = self.registered and "NoTerminator" not in self.traits
        self.is_constant = "ConstantLike" in self.traits
        self.is_commutative = "IsCommutative" in self.traits
        self.is_isolated = "IsIsolatedFromAbove" in self.traits
        self.is_symbol_table = "SymbolTable" in self.traits
        self.is_function = "FunctionOpInterface" in self.traits
        self._stored = facts.get("defaults", {})

    def __repr__(self) -> str:
        return f"<OpInfo {self.name}>"

    @lazy
    def stored_defaults(self) -> DictAttr:
        """The attributes that every op of this name holds, whether or not it was given them."""
        stored = {name: to_attribute(value, self.inherent[name]) for name, value in self._stored.items()}
        for kind, groups in (("operand", self.operand_groups), ("result", self.result_groups)):
            if f"{kind}SegmentSizes" in self.inherent:
                stored[f"{kind}SegmentSizes"] = DenseArrayAttr(I32, (0,) * len(groups))
        return DictAttr.of(stored) if stored else NO_ATTRIBUTES

    def with_defaults(self, attrs: DictAttr) -> DictAttr:
        stored = self.stored_defaults
        return attrs if stored is NO_ATTRIBUTES else stored.updated(attrs.by_name)

    def default(self, name: str) -> Attribute | None:
        """What an attribute stands for when it is absent."""
        return self.stored_defaults.get(name)

    def encode(self, name: str, value: object) -> Attribute:
        """A Python value as this op's attribute of that name."""
        return to_attribute(value, self.inherent.get(name, ""))

    def groups(self, kind: Literal["operand", "result"], count: int, attrs: DictAttr) -> dict[str, range]:
        """Which of `count` operands or results belong to each group that the op declares."""
        groups = self.operand_groups if kind == "operand" else self.result_groups
        stated = attrs.get(f"{kind}SegmentSizes")
        if isinstance(stated, DenseArrayAttr) and f"{kind}SegmentSizes" in self.inherent:
            sizes = [*stated.values]
        else:
            variadic = sum(group.startswith("*") for group in groups)
            share = (count - len(groups) + variadic) // max(variadic, 1)
            sizes = [share if group.startswith("*") else 1 for group in groups]
        ranges, start = {}, 0
        for group, size in zip(groups, sizes, strict=True):
            ranges[group.removeprefix("*")] = range(start, start + size)
            start += size
        return ranges


def encode_attribute(info: OpInfo, name: str, value: object) -> Attribute:
    """A Python value as an attribute of an op, or an error that names both."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"an attribute of {info.name} needs a name, not {name!r:.60}")
    try:
        return info.encode(check_text(name), value)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        problem = "cannot hold so large a number" if isinstance(error, OverflowError) else error
        raise kind(f"attribute {name!r} of {info.name} {problem}") from None
