"""Runs a module of scalar i32 ops, to tell whether a pass kept its meaning."""

import operator

from tfcall_opt.dialects.upstream.cf.ops import passed_operands
from tfcall_opt.ir.symbols import SymbolTables

PURE = {
    "tf.AddV2": operator.add,
    "tf.Sub": operator.sub,
    "tf.Mul": operator.mul,
    "tf.Neg": operator.neg,
    "tf.Maximum": max,
    "tf.Relu": lambda a: max(a, 0),
    "tf.Less": operator.lt,
    "tf.GreaterEqual": operator.ge,
    "tf.Equal": operator.eq,
    "tf.NotEqual": operator.ne,
    "tf.LogicalAnd": operator.and_,
    "tf.LogicalNot": operator.not_,
    "tf.ToBool": bool,
    "tf.SelectV2": lambda condition, a, b: a if condition else b,
    "tf.Identity": lambda a: a,
    "tf.Size": lambda a: 1,
    "tf.Cast": lambda a: a,
    "builtin.unrealized_conversion_cast": lambda a: a,
}
CALLS = {
    "func.call": "callee",
    "tf.PartitionedCall": "f",
    "tf.StatefulPartitionedCall": "f",
    "tf.LegacyCall": "f",
    "tf.XlaLaunch": "function",
    "tf_device.launch_func": "func",
    "tf_device.cluster_func": "func",
}


# What the untaken side of a v1 Switch gives.
DEAD = object()


def evaluate(module, *arguments):
    """The results of @main, and the final value of each variable."""
    machine = Machine(module.op)
    if "restore" in machine.functions:
        machine.call("restore", [])
    return machine.call("main", arguments), machine.call("peek", [])


def wrapped(value):
    return (value + 2**31) % 2**32 - 2**31 if isinstance(value, int) else value


def chosen(branches, index):
    return branches[index if 0 <= index < len(branches) else -1]


class Machine:
    def __init__(self, module):
        self.functions = SymbolTables().table(module).symbols
        self.variables = {}

    def call(self, name, arguments):
        return self.region(self.functions[name].regions[0], arguments, {})

    def region(self, region, arguments, values):
        block = region.blocks[0]
        while True:
            values.update(zip(block.arguments, arguments, strict=True))
            *ops, end = block.ops()
            for op in ops:
                values.update(zip(op.results, self.op(op, values), strict=True))
            passed = [values[operand] for operand in end.operands]
            if not end.successors:
                return passed
            edge = int(end.name == "cf.cond_br" and not passed[0])
            block, arguments = (
                end.successors[edge],
                [passed[at] for at in passed_operands(end, edge)],
            )

    def op(self, op, values):
        name, attrs, inputs = op.name, op.attrs.by_name, [values[operand] for operand in op.operands]
        if name in PURE:
            return [wrapped(PURE[name](*inputs))]
        if name in CALLS:
            return self.call(attrs[CALLS[name]].name, inputs)
        match name:
            case "tf.Const":
                return attrs["value"].stored()
            case "tf.NoOp":
                return []
            case "tf.IdentityN":
                return inputs
            case "tf.VarHandleOp":
                return [attrs["shared_name"].value]
            case "tf.ReadVariableOp":
                return [self.variables[inputs[0]]]
            case "tf.AssignVariableOp":
                self.variables[inputs[0]] = inputs[1]
                return []
            case "tf.AssignAddVariableOp":
                self.variables[inputs[0]] = wrapped(self.variables[inputs[0]] + inputs[1])
                return []
            case "tf.If":
                return self.call(attrs["then_branch" if inputs[0] else "else_branch"].name, inputs[1:])
            case "tf.Case":
                return self.call(chosen(attrs["branches"], inputs[0]).name, inputs[1:])
            case "tf.While":
                while self.call(attrs["cond"].name, inputs)[0]:
                    inputs = self.call(attrs["body"].name, inputs)
                return inputs
            case "tf.IfRegion":
                return self.region(op.regions[0 if inputs[0] else 1], [], values)
            case "tf.CaseRegion":
                return self.region(chosen(op.regions, inputs[0]), [], values)
            case "tf.WhileRegion":
                while self.region(op.regions[0], inputs, values)[0]:
                    inputs = self.region(op.regions[1], inputs, values)
                return inputs
            case "tf_device.launch" | "tf_device.cluster":
                return self.region(op.regions[0], [], values)
            case "tf_executor.graph":
                return self.graph(op, values)
        raise NotImplementedError(name)

    def node(self, node, values):
        inputs = [values[operand] for operand in node.operands]
        if node.name == "tf_executor.Merge":
            live = [(value, at) for at, value in enumerate(inputs) if value not in (DEAD, "control")]
            assert len(live) <= 1, "both sides of a branch ran"
            return [*live[0], "control"] if live else [DEAD] * 3
        if DEAD in inputs:
            return [DEAD] * len(node.results)
        if node.name == "tf_executor.Switch":
            return [DEAD, inputs[0], "control"] if inputs[1] else [inputs[0], DEAD, "control"]
        # In a model each op is a node: it runs unless an input of its own is dead.
        *ops, end = node.body.ops()
        control = "control"
        for op in ops:
            used = [*op.operands, *[value for region in op.regions for value in region.captured_values()]]
            if any(values[value] is DEAD for value in used):
                values.update(dict.fromkeys(op.results, DEAD))
                control = DEAD
            else:
                values.update(zip(op.results, self.op(op, values), strict=True))
        yielded = [values[operand] for operand in end.operands]
        return [*yielded, DEAD if DEAD in yielded else control]

    def graph(self, graph, values):
        """Runs only what the fetch needs, last operand first, so that nothing but edges gives an order."""
        done = set()

        def need(user):
            for value in reversed([operand for op in user.walk() for operand in op.operands]):
                node = value.op
                if node and node.block is graph.body and node not in done:
                    done.add(node)
                    need(node)
                    values.update(zip(node.results, self.node(node, values), strict=True))

        fetch = graph.body.terminator
        need(fetch)
        return [values[operand] for operand in fetch.operands[: len(graph.results)]]
