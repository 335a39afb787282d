"""Random programs with variables, calls, branches, loops, launches, graphs and recursion.

Every private function takes (number, handle, number), and returns up to two numbers. @main is the entry,
@peek reads the variables, and @restore gives them their first values. Some programs are SavedModels.
"""

from functools import partial
from typing import NamedTuple

from hypothesis import strategies

INT, LOOSE, BOOL = "tensor<i32>", "tensor<*xi32>", "tensor<i1>"
HANDLE = "tensor<!tf_type.resource<tensor<i32>>>"
CONFIG = 'config = "", config_proto = "", executor_type = ""'
CONTROL = "!tf_executor.control"
DEVICES = ("", "/CPU:0", "/job:worker")


class Value(NamedTuple):
    name: str
    type: str


class Function(NamedTuple):
    name: str
    number: str  # the type of its numbers
    results: int
    touches_variables: bool


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def ending(name, values):
    return f'"{name}"({names(values)}) : ({types(values)}) -> ()'


class Program:
    def __init__(self, rng):
        self.rng = rng
        self.count = 0
        self.functions = []
        self.texts = []
        self.is_model = rng.random() < 0.4
        for _ in range(rng.randint(1, 4)):
            self.add_recursion() if rng.random() < 0.1 else self.add_function()
        main = self.entry_body([Value("%x", INT), Value("%y", INT)])
        main.statements(rng.randint(3, 7))
        self.export("main", main.numbers[:2], main, [main.number(INT), main.number(INT)])
        peek, restore = self.entry_body([]), self.entry_body([])
        self.export("peek", [], peek, [peek.op("tf.ReadVariableOp", [h], [INT])[0] for h in peek.handles])
        for value, handle in enumerate(restore.handles, 1):
            restore.op("tf.AssignVariableOp", [handle, restore.constant(value)], [])
        self.export("restore", [], restore, [], ', tf_saved_model.initializer_type = "restore_op"')
        if self.is_model:
            self.texts.append('"tf_saved_model.session_initializer"() {initializers = [@restore]} : () -> ()')
        else:
            self.define("func.func @spare", [], self.entry_body([]), [])

    def __str__(self):
        self.rng.shuffle(self.texts)
        attributes = "tf.versions = {producer = 1 : i32}" + ", tf_saved_model.semantics" * self.is_model
        return f"module attributes {{{attributes}}} {{\n" + "\n".join(self.texts) + "\n}\n"

    def entry_body(self, numbers):
        body = Body(self, numbers, [], may_touch=True)
        for name in "uv":
            body.handles += body.op("tf.VarHandleOp", [], [HANDLE], f'container = "", shared_name = "{name}"')
        return body

    def export(self, name, arguments, body, results, role=""):
        attributes = f'attributes {{tf_saved_model.exported_names = ["{name}"]{role}}}' * self.is_model
        self.define(f"func.func @{name}", arguments, body, results, attributes, has_keys=self.is_model)

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def define(self, head, arguments, body, results, attributes="", has_keys=False):
        def keyed(value, key):
            return value.type + f" {{tf_saved_model.index_path = [{key}]}}" * has_keys

        parameters = ", ".join(f"{value.name}: {keyed(value, key)}" for key, value in enumerate(arguments))
        returned = ", ".join(keyed(value, key) for key, value in enumerate(results))
        lines = "\n".join([*body.lines, ending("func.return", results)])
        self.texts.append(f"{head}({parameters}) -> ({returned}) {attributes} {{\n{lines}\n}}")

    def new_body(self, number, may_touch):
        arguments = [Value("%a", number), Value("%h", HANDLE), Value("%b", number)]
        return arguments, Body(self, arguments[::2], arguments[1:2], may_touch)

    def add_function(self):
        rng, name = self.rng, self.fresh("f")
        number, count = rng.choice((INT, INT, LOOSE)), rng.randint(0, 2)
        arguments, body = self.new_body(number, may_touch=rng.random() < 0.7)
        shape = rng.random()
        if shape < 0.25:
            results = body.graph(number, count)
        else:
            body.statements(rng.randint(0, 3))
            if shape < 0.4:
                body.diamond()
            results = [body.number(number) for _ in range(count)]
        marker = "attributes {tf._noinline = true}" * (rng.random() < 0.1)
        self.define(f"func.func private @{name}", arguments, body, results, marker)
        self.functions.append(Function(name, number, count, body.may_touch))

    def add_recursion(self):
        """While its last argument is small and positive, it adds that to a variable and counts down."""
        outer, again, stop = self.fresh("f"), self.fresh("f"), self.fresh("f")
        arguments, body = self.new_body(INT, may_touch=True)
        a, handle, b = arguments
        bounds = [
            body.op("tf.Less", pair, [BOOL])[0] for pair in ([body.constant(0), b], [b, body.constant(4)])
        ]
        attrs = f"then_branch = @{again}, else_branch = @{stop}, is_stateless = false"
        results = body.op("tf.If", [*body.op("tf.LogicalAnd", bounds, [BOOL]), *arguments], [INT], attrs)
        self.define(f"func.func private @{outer}", arguments, body, results)
        _, body = self.new_body(INT, may_touch=True)
        body.op("tf.AssignAddVariableOp", [handle, b], [])
        smaller = body.op("tf.Sub", [b, body.constant(1)], [INT])
        results = body.op(
            "tf.StatefulPartitionedCall", [a, handle, *smaller], [INT], f"{CONFIG}, f = @{outer}"
        )
        self.define(f"func.func private @{again}", arguments, body, results)
        self.define(f"func.func private @{stop}", arguments, self.new_body(INT, may_touch=False)[1], [a])
        self.functions.append(Function(outer, INT, 1, True))


class Body:
    def __init__(self, program, numbers, handles, may_touch, depth=0):
        self.program, self.rng = program, program.rng
        self.numbers, self.handles = [*numbers], [*handles]
        self.may_touch, self.depth = may_touch, depth
        self.lines = []

    def op(self, name, operands, result_types, attrs="", regions=()):
        results = [Value(self.program.fresh("%v"), type) for type in result_types]
        held = f" ({', '.join(regions)})" if regions else ""
        signature = f"({types(operands)}) -> ({types(results)})"
        self.lines.append(
            f'{names(results)}{" = " * bool(results)}"{name}"({names(operands)}){held} {{{attrs}}} : {signature}'
        )
        return results

    def constant(self, value):
        return self.op("tf.Const", [], [INT], f"value = dense<{value}> : {INT}")[0]

    def number(self, type=None):
        value = (
            self.constant(self.rng.randint(-1, 3))
            if self.rng.random() < 0.3
            else self.rng.choice(self.numbers[-4:])
        )
        return (
            value
            if type in (None, value.type)
            else self.op("tf.Cast", [value], [type], "Truncate = false")[0]
        )

    def condition(self):
        test = self.op(self.rng.choice(("tf.Less", "tf.Equal")), [self.number(INT), self.number(INT)], [BOOL])
        return self.op("tf.LogicalNot", test, [BOOL])[0] if self.rng.random() < 0.3 else test[0]

    def inner(self):
        return Body(self.program, self.numbers, self.handles, self.may_touch, self.depth + 1)

    def text(self, terminator, values, label=""):
        return "{\n" + "\n".join([label, *self.lines, ending(terminator, values)]) + "\n}"

    def region(self, terminator, count):
        body = self.inner()
        body.statements(self.rng.randint(0, 2))
        return body.text(terminator, [body.number(INT) for _ in range(count)])

    def statements(self, count):
        kinds = [self.arithmetic, self.variable, self.variable, self.call, self.call, self.branch]
        kinds += [self.device_region, self.region_branch, self.loop] * (self.depth < 2)
        kinds += [self.v1_branch] * (self.depth < 1)
        for _ in range(count):
            self.numbers += self.rng.choice(kinds)()

    def arithmetic(self):
        name = self.rng.choice(
            ("tf.AddV2", "tf.Sub", "tf.Mul", "tf.Maximum", "tf.Neg", "tf.Identity", "tf.SelectV2")
        )
        operands = [self.number(INT) for _ in range(1 if name in ("tf.Neg", "tf.Identity") else 2)]
        return self.op(name, [self.condition(), *operands] if name == "tf.SelectV2" else operands, [INT])

    def variable(self):
        if not self.may_touch:
            return self.arithmetic()
        handle, name = self.rng.choice(self.handles), self.rng.choice(("Read", "Read", "Assign", "AssignAdd"))
        if name == "Read":
            return self.op("tf.ReadVariableOp", [handle], [INT])
        return self.op(f"tf.{name}VariableOp", [handle, self.number()], [])

    def callees(self):
        return [
            function
            for function in self.program.functions
            if self.may_touch or not function.touches_variables
        ]

    def arguments(self, type=None):
        return [self.number(type), self.rng.choice(self.handles), self.number(type)]

    def call(self):
        """Makes one call, or the same call twice with a statement between."""
        if not self.callees():
            return []
        callee, device = self.rng.choice(self.callees()), self.rng.choice(DEVICES)
        kinds = {
            "tf.StatefulPartitionedCall": f'{CONFIG}, device = "{device}", f',
            "tf.LegacyCall": "f",
            "func.call": "callee",
            "tf_device.launch_func": f'device = "{device}", func',
            "tf_device.cluster_func": "func",
        }
        if not callee.touches_variables:
            kinds["tf.PartitionedCall"] = f"{CONFIG}, f"
        name = self.rng.choice([*kinds, "tf_device.launch_func"])
        type = None if name.startswith("tf.") else callee.number
        call = name, self.arguments(type), [type or INT] * callee.results, f"{kinds[name]} = @{callee.name}"
        results = self.op(*call)
        return [*self.variable(), *results, *self.op(*call)] if self.rng.random() < 0.3 else results

    def branch(self):
        if not self.callees():
            return []
        count = self.rng.choice(self.callees()).results
        branches = self.rng.choices([f for f in self.callees() if f.results == count], k=2)
        stateless = f"is_stateless = {str(not any(f.touches_variables for f in branches)).lower()}"
        first, second = (f"@{function.name}" for function in branches)
        if self.rng.random() < 0.5:
            attrs = f"then_branch = {first}, else_branch = {second}, {stateless}"
            return self.op("tf.If", [self.condition(), *self.arguments()], [INT] * count, attrs)
        attrs = f"branches = [{first}, {second}], {stateless}"
        return self.op("tf.Case", [self.number(INT), *self.arguments()], [INT] * count, attrs)

    def device_region(self):
        name, attrs = self.rng.choice((("tf_device.launch", 'device = "/CPU:0"'), ("tf_device.cluster", "")))
        count = self.rng.randint(0, 2)
        return self.op(name, [], [INT] * count, attrs, [self.region("tf_device.return", count)])

    def region_branch(self):
        count, is_if = self.rng.randint(0, 2), self.rng.random() < 0.5
        regions = [self.region("tf.Yield", count) for _ in range(2)]
        name, selector = ("tf.IfRegion", self.condition()) if is_if else ("tf.CaseRegion", self.number(INT))
        return self.op(
            name, [selector], [INT] * count, f"is_stateless = {str(not self.may_touch).lower()}", regions
        )

    def loop(self):
        """Two rounds, carrying a counter and one number."""
        counter, carried = (Value(self.program.fresh("%c"), INT) for _ in range(2))
        label = f"^entry({counter.name}: {INT}, {carried.name}: {INT}):"
        test, body = self.inner(), self.inner()
        verdict = test.op("tf.Less", [counter, test.constant(2)], [BOOL])
        body.numbers.append(carried)
        body.statements(self.rng.randint(0, 2))
        handed_on = [*body.op("tf.AddV2", [counter, body.constant(1)], [INT]), body.number(INT)]
        regions = [test.text("tf.Yield", verdict, label), body.text("tf.Yield", handed_on, label)]
        return self.op(
            "tf.WhileRegion", [self.constant(0), self.number(INT)], [INT] * 2, "is_stateless = false", regions
        )

    def diamond(self):
        """A conditional branch whose sides meet again."""
        left, right, join = (self.program.fresh("^b") for _ in range(3))
        (bit,) = self.op("builtin.unrealized_conversion_cast", [self.condition()], ["i1"])
        self.lines.append(f"cf.cond_br {bit.name}, {left}, {right}")
        for label in (left, right):
            side = self.inner()
            side.statements(1)
            passed = side.number(INT)
            self.lines += [f"{label}:", *side.lines, f"cf.br {join}({passed.name} : {INT})"]
        self.numbers.append(Value(self.program.fresh("%j"), INT))
        self.lines.append(f"{join}({self.numbers[-1].name}: {INT}):")

    def node(self, fill):
        """An island with what `fill` puts in it. Returns its results, the control token last."""
        island = self.inner()
        yielded = fill(island)
        region = island.text("tf_executor.yield", yielded)
        return self.op("tf_executor.island", [], [*[v.type for v in yielded], CONTROL], regions=[region])

    def v1_branch(self):
        """A Switch and a Merge. Only one operand of each side's op comes from the Switch."""
        graph = self.inner()
        data, others = self.number(INT), [self.number(INT) for _ in range(2)]
        verdict, _ = graph.node(lambda island: [island.condition()])
        *sides, _ = graph.op("tf_executor.Switch", [data, verdict], [INT, INT, CONTROL])
        callees = [function for function in self.callees() if function.results]

        def side(island, switched, other):
            if not callees or self.rng.random() < 0.2:
                return island.op("tf.Size", [switched], [INT])
            callee, numbers = self.rng.choice(callees), self.rng.sample([switched, other], 2)
            operands = [numbers[0], self.rng.choice(self.handles), numbers[1]]
            return island.op("tf.LegacyCall", operands, [INT] * callee.results, f"f = @{callee.name}")

        outputs = [
            graph.node(partial(side, switched=switched, other=other))[0]
            for switched, other in zip(sides, others, strict=True)
        ]
        merged, *_ = graph.op("tf_executor.Merge", outputs, [INT, INT, CONTROL])
        return self.op("tf_executor.graph", [], [INT], regions=[graph.text("tf_executor.fetch", [merged])])

    def graph(self, type, count):
        """Islands that only control edges keep alive and in order."""
        graph, control = self.inner(), ""
        for _ in range(self.rng.randint(1, 3)):
            island = graph.inner()
            island.statements(self.rng.randint(0, 2))
            output, edge = Value(self.program.fresh("%o"), type), self.program.fresh("%k")
            body = island.text("tf_executor.yield", [island.number(type)])
            graph.lines.append(f"{output.name}, {edge} = tf_executor.island({control}) {body}")
            graph.numbers.append(output)
            control = edge
        fetched = [*self.rng.choices(graph.numbers, k=count), Value(control, CONTROL)]
        graph.node(lambda unfetched: [unfetched.number()])
        return self.op(
            "tf_executor.graph", [], [type] * count, regions=[graph.text("tf_executor.fetch", fetched)]
        )


def programs():
    return strategies.randoms(use_true_random=True).map(lambda rng: str(Program(rng)))
