"""The statements of a random program that run others: calls, branches, loops, launches and graphs."""

from functools import partial

from meaning.operations import BOOL, CONFIG, INT, MATRIX, TABLE, Operations, Value, ending

CONTROL = "!tf_executor.control"
DEVICES = ("", "/CPU:0", "/job:worker")


class Body(Operations):
    def __init__(self, program, values, may_act, depth=0):
        super().__init__(program, values, may_act)
        self.depth = depth

    def inner(self):
        return Body(self.program, self.values, self.may_act, self.depth + 1)

    def text(self, terminator, values, label=""):
        return "{\n" + "\n".join([label, *self.lines, ending(terminator, values)]) + "\n}"

    def region(self, terminator, types):
        body = self.inner()
        body.statements(self.rng.randint(0, 2))
        return body.text(terminator, body.picks(types))

    def statements(self, count):
        kinds = [self.arithmetic, self.algebra, self.table, self.assertion, self.branch]
        kinds += [self.variable, self.call] * 2 + [self.region_branch, self.loop] * (self.depth < 2)
        if not self.program.is_portable:
            kinds += [self.device_region] * (self.depth < 2) + [self.v1_branch] * (self.depth < 1)
        for _ in range(count):
            self.values += self.rng.choice(kinds)()

    def callees(self):
        return [function for function in self.program.functions if self.may_act or not function.has_effects]

    def arguments(self, first, second):
        return [first, self.rng.choice(self.handles), second, self.pick(MATRIX), *self.of_type(TABLE)]

    def call(self):
        """Makes one call, or the same call twice with a statement between."""
        if not self.callees():
            return []
        callee, device = self.rng.choice(self.callees()), self.rng.choice(DEVICES)
        kinds = {"tf.StatefulPartitionedCall": f"{CONFIG}, f", "tf.LegacyCall": "f", "func.call": "callee"}
        if not callee.has_effects:
            kinds["tf.PartitionedCall"] = f"{CONFIG}, f"
        if not self.program.is_portable:
            kinds["tf.StatefulPartitionedCall"] = f'{CONFIG}, device = "{device}", f'
            kinds |= {"tf_device.launch_func": f'device = "{device}", func', "tf_device.cluster_func": "func"}
        name = self.rng.choice([*kinds, *kinds.keys() & {"tf_device.launch_func"}])
        type = None if name.startswith("tf.") else callee.number
        results = [type if type and kind == INT else kind for kind in callee.results]
        call = name, self.arguments(*self.picks([type] * 2)), results, f"{kinds[name]} = @{callee.name}"
        results = self.op(*call)
        return [*self.variable(), *results, *self.op(*call)] if self.rng.random() < 0.3 else results

    def lowering(self):
        """With this mark, TensorFlow makes plain nodes of the op, and runs only those that are needed."""
        return ", _lower_using_switch_merge = true" * (self.rng.random() < 0.7)

    def branch(self):
        if not self.callees():
            return []
        types = self.rng.choice(self.callees()).results
        branches = self.rng.choices([f for f in self.callees() if f.results == types], k=2)
        marks = f"is_stateless = {str(not any(f.has_effects for f in branches)).lower()}{self.lowering()}"
        first, second = (f"@{function.name}" for function in branches)
        arguments = self.arguments(self.pick(), self.pick())
        if self.rng.random() < 0.5:
            attrs = f"then_branch = {first}, else_branch = {second}, {marks}"
            return self.op("tf.If", [self.condition(), *arguments], types, attrs)
        return self.op(
            "tf.Case", [self.pick(INT), *arguments], types, f"branches = [{first}, {second}], {marks}"
        )

    def device_region(self):
        name, attrs = self.rng.choice((("tf_device.launch", 'device = "/CPU:0"'), ("tf_device.cluster", "")))
        types = self.kinds()
        return self.op(name, [], types, attrs, [self.region("tf_device.return", types)])

    def region_branch(self):
        types, is_if = self.kinds(), self.rng.random() < 0.5
        regions = [self.region("tf.Yield", types) for _ in range(2)]
        name, selector = ("tf.IfRegion", self.condition()) if is_if else ("tf.CaseRegion", self.pick(INT))
        marks = f"is_stateless = {str(not self.may_act).lower()}{self.lowering()}"
        return self.op(name, [selector], types, marks, regions)

    def loop(self):
        """Up to two rounds, carrying a counter and one value."""
        type = self.rng.choice((INT, MATRIX))
        counter, carried = (Value(self.program.fresh("%c"), each) for each in (INT, type))
        label = f"^entry({counter.name}: {INT}, {carried.name}: {type}):"
        test, body = self.inner(), self.inner()
        if self.rng.random() < 0.2:
            self.rng.choice((test.variable, test.assertion))()
        verdict = test.op("tf.Less", [counter, test.constant(2)], [BOOL])
        body.values.append(carried)
        body.statements(self.rng.randint(0, 2))
        handed_on = [*body.op("tf.AddV2", [counter, body.constant(1)], [INT]), body.pick(type)]
        regions = [test.text("tf.Yield", verdict, label), body.text("tf.Yield", handed_on, label)]
        first = [self.small() if self.rng.random() < 0.5 else self.constant(0), self.pick(type)]
        return self.op(
            "tf.WhileRegion", first, [INT, type], f"is_stateless = false{self.lowering()}", regions
        )

    def diamond(self):
        """A conditional branch whose sides meet again."""
        left, right, join = (self.program.fresh("^b") for _ in range(3))
        (bit,) = self.op("builtin.unrealized_conversion_cast", [self.condition()], ["i1"])
        self.lines.append(f"cf.cond_br {bit.name}, {left}, {right}")
        for label in (left, right):
            side = self.inner()
            side.statements(1)
            passed = side.pick(INT)
            self.lines += [f"{label}:", *side.lines, f"cf.br {join}({passed.name} : {INT})"]
        self.values.append(Value(self.program.fresh("%j"), INT))
        self.lines.append(f"{join}({self.values[-1].name}: {INT}):")

    def node(self, fill):
        """An island with what `fill` puts in it. Returns its results, the control token last."""
        island = self.inner()
        yielded = fill(island)
        region = island.text("tf_executor.yield", yielded)
        return self.op("tf_executor.island", [], [*[v.type for v in yielded], CONTROL], regions=[region])

    def v1_branch(self):
        """A Switch and a Merge. Only one operand of each side's op comes from the Switch."""
        graph = self.inner()
        data, *others = self.picks([INT] * 3)
        handle, matrix = self.rng.choice(self.handles), self.pick(MATRIX)
        verdict, _ = graph.node(lambda island: [island.condition()])
        *sides, _ = graph.op("tf_executor.Switch", [data, verdict], [INT, INT, CONTROL])
        callees = [function for function in self.callees() if function.results[:1] == [INT]]

        def side(island, switched, other):
            if not callees or self.rng.random() < 0.2:
                return island.op("tf.Size", [switched], [INT])
            callee, (first, second) = self.rng.choice(callees), self.rng.sample([switched, other], 2)
            operands = [first, handle, second, matrix, *self.of_type(TABLE)]
            return island.op("tf.LegacyCall", operands, callee.results, f"f = @{callee.name}")

        outputs = [
            graph.node(partial(side, switched=switched, other=other))[0]
            for switched, other in zip(sides, others, strict=True)
        ]
        merged, *_ = graph.op("tf_executor.Merge", outputs, [INT, INT, CONTROL])
        return self.op("tf_executor.graph", [], [INT], regions=[graph.text("tf_executor.fetch", [merged])])

    def graph(self, types):
        """Islands that only control edges keep alive and in order."""
        graph, control = self.inner(), ""
        for type in [self.rng.choice((INT, MATRIX)) for _ in range(self.rng.randint(1, 2))] + types:
            island = graph.inner()
            island.statements(self.rng.randint(0, 1))
            output, edge = Value(self.program.fresh("%o"), type), self.program.fresh("%k")
            body = island.text("tf_executor.yield", [island.pick(type)])
            graph.lines.append(f"{output.name}, {edge} = tf_executor.island({control}) {body}")
            graph.values.append(output)
            control = edge
        fetched = [*[self.rng.choice(graph.of_type(type)) for type in types], Value(control, CONTROL)]
        graph.node(lambda unfetched: [unfetched.pick()])
        return self.op("tf_executor.graph", [], types, regions=[graph.text("tf_executor.fetch", fetched)])
