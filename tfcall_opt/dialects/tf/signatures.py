"""What clients see of a module: its signatures, and the names of their inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.saved_model import (
    BOUND_INPUT,
    INDEX_PATH,
    INITIALIZER_TYPE,
    SEMANTICS,
    SESSION_INITIALIZER,
    exported_names,
)
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.core import BlockArgument, Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import SymbolTables, has_body, symbol_name, visibility

ENTRY = "tf.entry_function"
# On the first part of a sparse or composite input or output: its TensorInfo, serialized.
TENSOR_INFO = "tfcall.tensor_info"
# On a result of a library function, on a placeholder that is no argument, and on a seeded random op.
NAME = "tfcall.name"
DEFAULT_SIGNATURE = "serving_default"
# The node of a GraphDef that clients run once, before any other.
TABLE_INITIALIZER = "init_all_tables"
_MOST_LISTED, _MOST_SUGGESTED = 20, 5


class Ends(NamedTuple):
    """The tensors that a function is fed and fetched at, and the nodes that are run for their effects."""

    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    control_outputs: Sequence[str] = ()

    @staticmethod
    def of(function: Operation) -> Ends:
        stated = function.get(ENTRY, DictAttr)
        lists = [stated.get(field) if stated else None for field in Ends._fields]
        return Ends(
            *[text.value.split(",") if isinstance(text, StringAttr) and text.value else () for text in lists]
        )

    def attribute(self) -> DictAttr:
        return DictAttr.of({field: StringAttr(",".join(names)) for field, names in self._asdict().items()})


def initializers_of(module: Operation, symbols: SymbolTables) -> list[Operation]:
    """The functions that run when a SavedModel is loaded, in order: the one that restores comes first."""
    named = [name for op in module.body if op.info is SESSION_INITIALIZER for name in op.attrs.symbols]
    functions = [function for name in dict.fromkeys(named) if (function := symbols.resolve(module, name))]
    return sorted(functions, key=lambda function: function.attribute(INITIALIZER_TYPE) != "restore_op")


def signatures_of(module: Operation) -> dict[str, Operation]:
    """By key. Outside a SavedModel, @main or the only public function is the default signature."""
    initializers = initializers_of(module, SymbolTables())
    public = [op for op in module.body if has_body(op) and visibility(op) == "public"]
    public = [function for function in public if function not in initializers]
    if SEMANTICS in module.attrs:
        return {key: function for function in public for key in exported_names(function)}
    by_name = {symbol_name(function) or "": function for function in public}
    default = by_name.get("main", public[0] if len(public) == 1 else None)
    return {
        DEFAULT_SIGNATURE if function is default else name: function for name, function in by_name.items()
    }


def choose_signatures(
    keys: Sequence[str], wanted: Sequence[str], only_one: bool, blamed: Location
) -> list[str]:
    for key in wanted:
        if key not in keys:
            raise OptError(f"there is no signature '{key}'; the model has {listing(keys)}", blamed)
    chosen = [key for key in keys if key in wanted or not wanted]
    if only_one and len(chosen) > 1:
        if wanted or DEFAULT_SIGNATURE not in keys:
            raise OptError(
                f"only one signature can be taken; choose among {listing(chosen)} with --signature", blamed
            )
        return [DEFAULT_SIGNATURE]
    return chosen


def fed_arguments(function: Operation) -> list[BlockArgument]:
    """Those that clients give. The others are bound to an asset or a global tensor."""
    pairs = zip(function.body.arguments, argument_attributes(function), strict=True)
    return [argument for argument, attrs in pairs if BOUND_INPUT not in attrs]


def bindings_of(function: Operation, symbols: SymbolTables) -> dict[Value, Operation]:
    """The asset or global tensor of each argument that is bound to one."""
    found: dict[Value, Operation] = {}
    for argument, attrs in zip(function.body.arguments, argument_attributes(function), strict=True):
        reference = attrs.get(BOUND_INPUT)
        if isinstance(reference, SymbolRefAttr) and (symbol := symbols.resolve(function, reference)):
            found[argument] = symbol
    return found


def keys_of(function: Operation) -> Ends:
    """A distinct name for each of `fed_arguments` and each result: its key, or its node in a GraphDef."""
    fed = [attrs for attrs in argument_attributes(function) if BOUND_INPUT not in attrs]
    keys = Ends(_keys(fed, "input"), _keys(result_attributes(function), "output"))
    if function.parent and SEMANTICS in function.parent.attrs:
        return keys
    ends = stated_ends(function, keys)
    return Ends(*[_distinct([name.removesuffix(":0") for name in names]) for names in ends[:2]])


def _keys(ends: Sequence[DictAttr], role: str) -> list[str]:
    return _distinct([_key(attrs) or f"{role}_{index}" for index, attrs in enumerate(ends)])


def _key(attrs: DictAttr) -> str:
    """Its path, or for a positional one the name that it had in Python."""
    path, name = attrs.get(INDEX_PATH), attrs.get("tf._user_specified_name")
    steps = [step.as_python() for step in path] if isinstance(path, ArrayAttr) else []
    while steps and not isinstance(steps[0], str):
        del steps[0]
    return "_".join(map(str, steps)) or (name.value if isinstance(name, StringAttr) else "")


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in taken:
            name += f"_{index}"
        taken[name] = None
    return [*taken]


def stated_ends(function: Operation, fallback: Ends) -> Ends:
    """tf.entry_function, where it has as many names as are needed."""
    stated = Ends.of(function)
    return Ends(
        stated.inputs if len(stated.inputs) == len(fallback.inputs) else fallback.inputs,
        stated.outputs if len(stated.outputs) == len(fallback.outputs) else fallback.outputs,
        () if is_traced(function) else stated.control_outputs,
    )


def is_traced(function: Operation) -> bool:
    """Whether TensorFlow exported it from a tf.function. Then its control outputs run with any result."""
    return "allow_soft_placement" in function.attrs


def split_tensor_name(name: str) -> tuple[str, int]:
    """`node:1` as the node and the output's index. `node` is its first output."""
    node, colon, index = name.rpartition(":")
    return (node, int(index)) if colon and index.isdecimal() and len(index) < 10 else (name, 0)


def listing(names: Iterable[str]) -> str:
    """For an error that says what there is."""
    quoted = [f"'{name}'" for name in names]
    rest = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "") or "none"


def unknown_name(flag: str, name: str, known: Iterable[str], what: str = "tensor") -> str:
    """The message for a name that is none of those known."""
    from difflib import get_close_matches

    names, lowered = [*dict.fromkeys(known)], split_tensor_name(name)[0].lower()
    containing = sorted([each for each in names if lowered in each.lower()], key=len)
    nearest = containing[:_MOST_SUGGESTED] or get_close_matches(name, names, _MOST_SUGGESTED)
    if nearest:
        hint = f"the nearest {'is' if len(nearest) == 1 else 'are'} {listing(nearest)}"
    else:
        hint = "--list-tensors shows them" if what == "tensor" else f"there are {listing(names)}"
    return f"{flag} names '{name}', which is no {what} of this model; {hint}"
