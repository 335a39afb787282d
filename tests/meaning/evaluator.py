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


def evaluate(module, *arguments):
    """The results of @main, and the final value of each variable."""
    machine = Machine(module.op)
    return machine.call("main", arguments), machine.variables


def wrapped(value):
    return (value + 2**31) % 2**32 - 2**31 if isinstance(value, int) else value


def chosen(branches, index):
    return branches[index if 0 <= index < len(branches) else -1]


class Machine:
    def __init__(self, module):
        self.functions = SymbolTables().table(module).symbols
        self.variables = {"u": 1, "v": 2}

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

    def graph(self, graph, values):
        """Runs only what the fetch needs, last operand first, so that nothing but edges gives an order."""
        done = set()

        def need(user):
            for value in reversed([operand for op in user.walk() for operand in op.operands]):
                island = value.op
                if island and island.block is graph.body and island not in done:
                    done.add(island)
                    need(island)
                    results = [*self.region(island.regions[0], [], values), "control"]
                    values.update(zip(island.results, results, strict=True))

        fetch = graph.body.terminator
        need(fetch)
        return [values[operand] for operand in fetch.operands[: len(graph.results)]]
