"""The final call graph, with sizes, devices and reasons, and its form in Graphviz's DOT."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.dialects.tf.ops import device_of
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.ir.locations import NodeLocation
from tfcall_opt.ir.symbols import has_body, symbol_name, visibility
from tfcall_opt.reports.calls import CallReport
from tfcall_opt.reports.diagnostics import plural

_MOST_DEVICES = 3


class Edge(NamedTuple):
    target: int  # an index into the list of nodes
    op_name: str
    node: str  # its name in a model
    device: str
    reason: str | None  # None for a reference that is not a call, such as a branch

    def label(self, count: int) -> list[str]:
        return [
            self.op_name + (f" x{count}" if count > 1 else ""),
            *[f"node '{self.node}'"] * bool(self.node),
            *[f"on {self.device}"] * bool(self.device),
        ]


class Node(NamedTuple):
    name: str
    is_public: bool
    details: list[str]
    edges: Counter[Edge]


def call_graph(root: Operation, context: Context, report: CallReport) -> list[Node]:
    functions = [op for op in root.walk() if "function_type" in op.attrs and symbol_name(op) is not None]
    index = {function: number for number, function in enumerate(functions)}
    nodes = []
    for function in functions:
        ops = function.walk()
        edges = Counter(
            Edge(
                index[target],
                op.name,
                place.node if isinstance(place := op.location.place, NodeLocation) else "",
                device_of(op),
                reason.code if (reason := report.reasons.get(op)) else None,
            )
            for op in ops
            for target in named_symbols(op, context.symbols)
            if target in index and (target is not function or op is not function)
        )
        devices = [*dict.fromkeys(filter(None, map(device_of, ops)))]
        if len(devices) > _MOST_DEVICES:
            devices[_MOST_DEVICES - 1 :] = [plural(len(devices) - _MOST_DEVICES + 1, "more device")]
        size = plural(len(ops) - 1, "op") if has_body(function) else "no body that we can read"
        nodes.append(
            Node(f"@{symbol_name(function)}", visibility(function) == "public", [size, *devices], edges)
        )
    return nodes


def as_dot(nodes: Sequence[Node]) -> str:
    lines = [
        "digraph calls {",
        '  node [shape=box, fontname="Helvetica"];',
        '  edge [fontname="Helvetica", fontsize=10];',
    ]
    for number, node in enumerate(nodes):
        lines.append(
            f"  n{number} [label={_label([node.name, *node.details])}{', penwidth=2' * node.is_public}];"
        )
        for edge, count in node.edges.items():
            label = _label([*edge.label(count), *[f"kept: {edge.reason}"] * bool(edge.reason)])
            style = "color=firebrick, fontcolor=firebrick" if edge.reason else "style=dashed"
            lines.append(f"  n{number} -> n{edge.target} [label={label}, {style}];")
    return "\n".join([*lines, "}\n"])


def _label(lines: Sequence[str]) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join([f" {printable(line).translate(escapes)} " for line in lines]) + '"'
