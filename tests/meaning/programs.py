"""Random programs of integers and matrices, with variables, a table and assertions in nested control flow.

Every private function takes (number, handle, number, matrix, table), and returns up to two values. @main is the
entry, @peek reads the state, and @restore gives it its first values. Some programs are SavedModels.
"""

from typing import NamedTuple

from hypothesis import strategies

from meaning.bodies import Body
from meaning.operations import BOOL, CONFIG, HANDLE, INT, LOOSE, MATRIX, TABLE, Value, ending


class Function(NamedTuple):
    name: str
    number: str  # the type of its numbers
    results: list[str]  # with INT for its numbers
    has_effects: bool


class Program:
    """A `portable` one is a SavedModel of what every model format can hold, and a `constant` one writes nothing."""

    def __init__(self, rng, *, portable=False, constant=False):
        self.rng = rng
        self.is_portable, self.is_constant = portable, constant
        self.count = 0
        self.functions = []
        self.texts = []
        self.is_model = portable or rng.random() < 0.4
        for _ in range(rng.randint(1, 4)):
            self.add_recursion() if rng.random() < 0.1 and not portable else self.add_function()
        self.add_entries()

    def __str__(self):
        self.rng.shuffle(self.texts)
        attributes = "tf.versions = {producer = 1 : i32}" + ", tf_saved_model.semantics" * self.is_model
        return f"module attributes {{{attributes}}} {{\n" + "\n".join(self.texts) + "\n}\n"

    def add_entries(self):
        arguments = [Value("%x", INT), Value("%y", INT), Value("%m", MATRIX)]
        main = self.entry_body(arguments)
        main.statements(self.rng.randint(3, 7))
        self.export("main", arguments, main, main.picks([INT, INT, MATRIX]))
        peek, restore = self.entry_body([]), self.entry_body([])
        held = [*[peek.read(handle, INT) for handle in peek.handles], peek.read(peek.weights(), MATRIX)]
        self.export("peek", [], peek, [*held, *[peek.look_up(peek.constant(key)) for key in range(3)]])
        for value, handle in enumerate(restore.handles, 1):
            restore.op("tf.AssignVariableOp", [handle, restore.constant(value)], [])
        restore.op("tf.AssignVariableOp", [restore.weights(), restore.floats()], [])
        restore.fill_table()
        self.export("restore", [], restore, [], ', tf_saved_model.initializer_type = "restore_op"')
        if self.is_model:
            self.texts.append('"tf_saved_model.session_initializer"() {initializers = [@restore]} : () -> ()')
        else:
            self.define("func.func @spare", [], self.entry_body([]), [])

    def entry_body(self, values):
        body = Body(self, values, may_act=True)
        body.values += [*map(body.handle, "uv"), body.new_table()]
        return body

    def export(self, name, arguments, body, results, role=""):
        key = "serving_default" if name == "main" else name
        attributes = f'attributes {{tf_saved_model.exported_names = ["{key}"]{role}}}' * self.is_model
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

    def new_body(self, number, may_act):
        arguments = [*map(Value, ("%a", "%h", "%b", "%m", "%t"), (number, HANDLE, number, MATRIX, TABLE))]
        return arguments, Body(self, arguments, may_act)

    def add_function(self):
        rng, name = self.rng, self.fresh("f")
        number = rng.choice((INT, INT, LOOSE))
        arguments, body = self.new_body(number, may_act=rng.random() < 0.7)
        kinds, shape = body.kinds(), rng.random()
        types = [number if kind == INT else kind for kind in kinds]
        if shape < 0.25:
            results = body.graph(types)
        else:
            body.statements(rng.randint(0, 3))
            if shape < 0.4 and not self.is_portable:
                body.diamond()
            results = body.picks(types)
        marker = "attributes {tf._noinline = true}" * (rng.random() < 0.1)
        self.define(f"func.func private @{name}", arguments, body, results, marker)
        self.functions.append(Function(name, number, kinds, body.may_act))

    def add_recursion(self):
        """While its last number is small and positive, it adds that to a variable and counts down."""
        outer, again, stop = self.fresh("f"), self.fresh("f"), self.fresh("f")
        arguments, body = self.new_body(INT, may_act=True)
        a, handle, b, *rest = arguments
        bounds = [
            body.op("tf.Less", pair, [BOOL])[0] for pair in ([body.constant(0), b], [b, body.constant(4)])
        ]
        attrs = f"then_branch = @{again}, else_branch = @{stop}, is_stateless = false"
        results = body.op("tf.If", [*body.op("tf.LogicalAnd", bounds, [BOOL]), *arguments], [INT], attrs)
        self.define(f"func.func private @{outer}", arguments, body, results)
        _, body = self.new_body(INT, may_act=True)
        body.op("tf.AssignAddVariableOp", [handle, b], [])
        passed = [a, handle, *body.op("tf.Sub", [b, body.constant(1)], [INT]), *rest]
        results = body.op("tf.StatefulPartitionedCall", passed, [INT], f"{CONFIG}, f = @{outer}")
        self.define(f"func.func private @{again}", arguments, body, results)
        self.define(f"func.func private @{stop}", arguments, self.new_body(INT, may_act=False)[1], [a])
        self.functions.append(Function(outer, INT, [INT], True))


def programs():
    return strategies.randoms(use_true_random=True).map(lambda rng: str(Program(rng)))
