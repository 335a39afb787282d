"""Reading the nodes of a graph with v1 control flow."""

from __future__ import annotations

from tfcall_opt.dialects.tf.executor.ops import CONTROL, ISLAND, tf_executor, wrapped_op
from tfcall_opt.ir.core import Operation, Value

MERGE, ENTER, EXIT, LOOP_CONDITION = map(tf_executor.op, ("Merge", "Enter", "Exit", "LoopCond"))
SWITCHES = (tf_executor.op("Switch"), tf_executor.op("_SwitchN"))


def controls_of(node: Operation) -> list[Value]:
    return [value for value in node.operands if value.type is CONTROL]


def inputs_of(node: Operation) -> list[Value]:
    """All that a node takes from other nodes or from outside the graph, in order and without repeats."""
    captured = [value for region in node.regions for value in region.captured_values()]
    return [*dict.fromkeys([*node.operands, *captured])]


def origin(value: Value) -> Value:
    """The value that a chain of tf.Identity nodes hands on."""
    while (op := value.op) is not None:
        if op.info is ISLAND and value.type is not CONTROL:
            value = op.body.terminator.operands[value.index]
        elif op.name == "tf.Identity":
            value = op.operands[0]
        else:
            break
    return value


def constant_in(node: Operation | None) -> Operation | None:
    op = wrapped_op(node) if node is not None and node.info is ISLAND else None
    return op if op is not None and op.info.is_constant else None


def starts_a_loop(op: Operation) -> bool:
    """Whether a variable of a v1 loop begins with its result. tf2onnx needs that to be the loop's own."""
    users = op.results[0].uses if op.results else ()
    return any(user.info is ENTER and not user.attribute("is_constant") for user, _ in users)
