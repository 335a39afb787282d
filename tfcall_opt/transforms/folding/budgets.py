"""How many bytes a fold frees, and how many its results may take."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.dialects.tf.kernels.base import STRING, Array, stored
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr, DenseStringsAttr
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.transforms.folding.foldable import is_foldable

# Asking every user of a popular constant, for each of them, would take quadratic time.
_MAX_SHARES = 64


def budget_for(freed: int, max_growth: int) -> int:
    """The extra quarter lets weights be padded, or joined with a few zeros."""
    return freed + freed // 4 + max_growth


def is_candidate(op: Operation) -> bool:
    for operand in op.operands:
        if operand.op is None or not operand.op.info.is_constant:
            return False
    return is_foldable(op)


def stored_bytes(value: Value) -> int:
    constant = constant_of(value)
    if isinstance(constant, DenseAttr):
        return len(constant.content) if isinstance(constant.content, bytes) else constant.content.size
    return _text_bytes(constant.strings) if isinstance(constant, DenseStringsAttr) else 0


def freed_bytes(operand: Value) -> int:
    """One user's share of a constant. It frees nothing while another user needs the constant as it is."""
    if len(operand.uses) > _MAX_SHARES:
        return 0
    users = {user for user, _ in operand.uses}
    return stored_bytes(operand) // len(users) if len(users) == 1 or all(map(is_candidate, users)) else 0


def _text_bytes(texts: Iterable[str | bytes]) -> int:
    return sum(len(text) + 1 for text in texts)


def fit(results: Sequence[Array], budget: int) -> bool:
    """A result may still be a view that takes no memory, and stands for far too many elements."""
    for array in map(stored, results):
        is_text = array.dtype.kind == STRING and array.size <= budget
        budget -= _text_bytes(array.flat) if is_text else array.nbytes
    return budget >= 0
