"""The inputs and outputs of a signature as two lists, to be changed and put back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.dialects.tf.control_flow import edit_body
from tfcall_opt.dialects.tf.saved_model import INDEX_PATH, SEMANTICS
from tfcall_opt.dialects.tf.signatures import (
    ENTRY,
    TENSOR_INFO,
    Ends,
    fed_arguments,
    keys_of,
    split_tensor_name,
    stated_ends,
)
from tfcall_opt.dialects.upstream.func.ops import (
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import NO_ATTRIBUTES, ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import function_type


class End(NamedTuple):
    value: Value
    key: str
    # Its name in a graph.
    tensor: str
    attrs: DictAttr = NO_ATTRIBUTES
    # The key of the sparse or composite tensor that it is a part of.
    whole: str = ""

    @property
    def begins_whole(self) -> bool:
        return TENSOR_INFO in self.attrs

    def with_key(self, key: str, function: Operation) -> End:
        """It is no part of a whole afterwards. Outside a SavedModel, a tensor's name is its key."""
        if not _has_keys(function):
            return self._replace(key=key, tensor=key)
        attrs = self.attrs.without(TENSOR_INFO).updated({INDEX_PATH: ArrayAttr((StringAttr(key),))})
        return self._replace(key=key, attrs=attrs, whole="")

    def in_whole(self, key: str) -> End:
        """The same part of a whole with another key."""
        path = ArrayAttr((StringAttr(key), *[*self.attrs.by_name[INDEX_PATH].parts()][1:]))
        return self._replace(attrs=self.attrs.updated({INDEX_PATH: path}), whole=key)


def ends_of(function: Operation) -> tuple[list[End], list[End]]:
    keys, fed = keys_of(function), fed_arguments(function)
    tensors, attrs = stated_ends(function, keys), argument_attributes(function)
    inputs = map(End, fed, keys.inputs, tensors.inputs, [attrs[argument.index] for argument in fed])
    returned = function.body.terminator.operands
    outputs = map(End, returned, keys.outputs, tensors.outputs, result_attributes(function))
    return _with_wholes([*inputs]), _with_wholes([*outputs])


def ends_named(name: str, ends: Sequence[End]) -> list[End]:
    """The one with this key, or all parts of the whole with this key, or the one that is this tensor."""
    tensor = split_tensor_name(name)
    by_key = [end for end in ends if name in (end.key, end.whole)]
    return by_key or [end for end in ends if split_tensor_name(end.tensor) == tensor][:1]


def _with_wholes(ends: list[End]) -> list[End]:
    def head(end: End) -> object:
        path = end.attrs.get(INDEX_PATH)
        return path[0].as_python() if isinstance(path, ArrayAttr) and len(path) else None

    wholes = {head(end) for end in ends if end.begins_whole} - {None}
    return [end._replace(whole=str(head(end))) if head(end) in wholes else end for end in ends]


def set_ends(function: Operation, inputs: Sequence[End], outputs: Sequence[End]) -> None:
    """Inputs are arguments of the function already. Nothing may use one that is left out."""
    attrs, fed = argument_attributes(function), {*fed_arguments(function)}
    bound = [argument.index for argument in function.body.arguments if argument not in fed]
    edit_body(function.regions[0], [*[end.value.index for end in inputs], *bound], [e.value for e in outputs])
    restated = signature_attributes(
        function_type(function),
        [*[end.attrs for end in inputs], *[attrs[index] for index in bound]],
        [end.attrs for end in outputs],
    )
    if ENTRY in function.attrs or not _has_keys(function):
        tensors = [end.tensor for end in inputs], [end.tensor for end in outputs]
        restated[ENTRY] = Ends(*tensors, Ends.of(function).control_outputs).attribute()
    function.attrs = function.attrs.without("arg_attrs", "res_attrs").updated(restated)


def _has_keys(function: Operation) -> bool:
    return function.parent is not None and SEMANTICS in function.parent.attrs
