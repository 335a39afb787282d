"""The statements of a random program that hold no others: arithmetic, and ops on its state."""

from typing import NamedTuple

INT, LOOSE, BOOL, FLOAT = "tensor<i32>", "tensor<*xi32>", "tensor<i1>", "tensor<f32>"
MATRIX, ROW, PAIR = "tensor<2x2xf32>", "tensor<2xf32>", "tensor<2xi32>"
HANDLE, TABLE = f"tensor<!tf_type.resource<{INT}>>", "tensor<!tf_type.resource>"
LIST = f"tensor<!tf_type.variant<{ROW}>>"
CONFIG = 'config = "", config_proto = "", executor_type = ""'


class Value(NamedTuple):
    name: str
    type: str


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def ending(name, values):
    return f'"{name}"({names(values)}) : ({types(values)}) -> ()'


class Operations:
    """Lines of text. Without `may_act`, none of them has an effect."""

    def __init__(self, program, values, may_act):
        self.program, self.rng = program, program.rng
        self.values = [*values]
        self.may_act = may_act
        self.lines = []

    def op(self, name, operands, result_types, attrs="", regions=()):
        results = [Value(self.program.fresh("%v"), type) for type in result_types]
        held = f" ({', '.join(regions)})" if regions else ""
        signature = f"({types(operands)}) -> ({types(results)})"
        self.lines.append(
            f'{names(results)}{" = " * bool(results)}"{name}"({names(operands)}){held} {{{attrs}}} : {signature}'
        )
        return results

    def of_type(self, *types):
        return [value for value in self.values if value.type in types]

    @property
    def handles(self):
        return self.of_type(HANDLE)

    def constant(self, value, type=INT):
        return self.op("tf.Const", [], [type], f"value = dense<{value}> : {type}")[0]

    def floats(self, type=MATRIX):
        rows = [[self.rng.choice((-1.0, -0.25, 0.5, 0.75, 1.0)) for _ in range(2)] for _ in range(2)]
        return self.constant(rows if type == MATRIX else rows[0], type)

    def cast(self, value, type):
        return value if type == value.type else self.op("tf.Cast", [value], [type], "Truncate = false")[0]

    def pick(self, type=None):
        """A recent value, or a constant. Without a type, a number of either kind."""
        if type == MATRIX:
            return self.floats() if self.rng.random() < 0.15 else self.rng.choice(self.of_type(MATRIX)[-3:])
        is_constant, recent = self.rng.random() < 0.3, self.of_type(INT, LOOSE)[-4:]
        value = self.constant(self.rng.randint(-1, 3)) if is_constant else self.rng.choice(recent)
        return self.cast(value, type or value.type)

    def picks(self, types):
        return [*map(self.pick, types)]

    def kinds(self):
        """The types of what some op gives."""
        return self.rng.choices((INT, INT, MATRIX), k=self.rng.randint(0, 2))

    def condition(self):
        if self.rng.random() < 0.15:
            total = self.op("tf.Sum", [self.pick(MATRIX), self.constant([0, 1], PAIR)], [FLOAT])
            # No sum comes so near it that rounding would decide.
            return self.op("tf.Less", [*total, self.constant(0.3183, FLOAT)], [BOOL])[0]
        test = self.op(self.rng.choice(("tf.Less", "tf.Equal")), self.picks([INT, INT]), [BOOL])
        return self.op("tf.LogicalNot", test, [BOOL])[0] if self.rng.random() < 0.3 else test[0]

    def arithmetic(self):
        name = self.rng.choice(("AddV2", "Sub", "Mul", "Maximum", "Neg", "Identity", "SelectV2"))
        type = self.rng.choice((INT, INT, MATRIX))
        operands = self.picks([type] * (1 if name in ("Neg", "Identity") else 2))
        return self.op(
            f"tf.{name}", [self.condition(), *operands] if name == "SelectV2" else operands, [type]
        )

    def algebra(self):
        return self.rng.choice((self.layer, self.layer, self.movement, self.through_list))(self.pick(MATRIX))

    def layer(self, x):
        weights = self.read(self.weights(), MATRIX) if self.may_act else self.floats()
        y = self.op(
            "tf.MatMul", [x, weights], [MATRIX], f"transpose_b = {self.rng.choice(('true', 'false'))}"
        )
        for name in self.rng.sample(("tf.BiasAdd", "tf.Mul", "tf.Sub"), self.rng.randint(0, 3)):
            y = self.op(name, [*y, self.floats(ROW)], [MATRIX])
        return self.op(self.rng.choice(("tf.Relu", "tf.Tanh", "tf.Identity")), y, [MATRIX])

    def movement(self, x):
        turned = self.op("tf.Transpose", [x, self.constant([1, 0], PAIR)], [MATRIX])
        flat = self.op("tf.Reshape", [*turned, self.constant([-1], "tensor<1xi32>")], ["tensor<?xf32>"])
        y = self.op("tf.Reshape", [*flat, *self.op("tf.Shape", [x], [PAIR])], [MATRIX])
        return self.op("tf.AddV2", [*y, self.cast(self.small(), FLOAT)], [MATRIX])

    def through_list(self, x):
        shape = self.constant([2], "tensor<1xi32>")
        rows = self.op("tf.TensorListFromTensor", [x, shape], [LIST])
        row = self.op("tf.TensorListGetItem", [*rows, self.small(2), shape], [ROW])
        rows = self.op("tf.TensorListSetItem", [*rows, self.small(2), *row], [LIST])
        return self.op("tf.TensorListStack", [*rows, shape], [MATRIX], "num_elements = 2 : i64")

    def small(self, limit=3):
        return self.op("tf.FloorMod", [self.pick(INT), self.constant(limit)], [INT])[0]

    def handle(self, name, type=HANDLE):
        return self.op("tf.VarHandleOp", [], [type], f'container = "", shared_name = "{name}"')[0]

    def weights(self):
        """This variable is named anew wherever it is used."""
        return self.handle("w", f"tensor<!tf_type.resource<{MATRIX}>>")

    def read(self, handle, type):
        return self.op("tf.ReadVariableOp", [handle], [type])[0]

    def variable(self):
        if not self.may_act:
            return self.arithmetic()
        type, name = (
            self.rng.choice((INT, INT, INT, MATRIX)),
            self.rng.choice(("", "", "Assign", "AssignAdd")),
        )
        handle = self.weights() if type == MATRIX else self.rng.choice(self.handles)
        if not name or self.program.is_constant:
            return [self.read(handle, type)]
        # Weights that grew would swamp all else.
        value = self.op("tf.Tanh", [self.pick(MATRIX)], [MATRIX])[0] if type == MATRIX else self.pick()
        return self.op(f"tf.{name}VariableOp", [handle, value], [])

    def new_table(self):
        name = "tf.HashTableV2" if self.program.is_constant else "tf.MutableHashTableV2"
        return self.op(name, [], [TABLE], 'key_dtype = i64, value_dtype = i64, shared_name = "t"')[0]

    def fill_table(self):
        columns = [self.constant(column, "tensor<2xi64>") for column in ([0, 2], [3, 1])]
        self.op("tf.LookupTableImportV2", [*self.of_type(TABLE), *columns], [])

    def look_up(self, key):
        operands = [*self.of_type(TABLE), self.cast(key, "tensor<i64>"), self.constant(-1, "tensor<i64>")]
        return self.cast(self.op("tf.LookupTableFindV2", operands, ["tensor<i64>"])[0], INT)

    def table(self):
        if not self.may_act:
            return self.algebra()
        if self.program.is_constant or self.rng.random() < 0.5:
            return [self.look_up(self.small())]
        entry = [self.cast(value, "tensor<i64>") for value in (self.small(), self.pick(INT))]
        return self.op("tf.LookupTableInsertV2", [*self.of_type(TABLE), *entry], [])

    def assertion(self):
        """Few requests but those with a 9 make it fail."""
        if not self.may_act:
            return self.algebra()
        number = self.pick(INT)
        return self.op("tf.Assert", [*self.op("tf.NotEqual", [number, self.constant(9)], [BOOL]), number], [])
