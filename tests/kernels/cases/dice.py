"""Random operands: mostly well-formed, with edge values and a few that are malformed."""

import math
import random

import ml_dtypes  # noqa: F401 (teaches numpy the name bfloat16)
import numpy

from tfcall_opt.ops.opdefs import op_def

INTEGERS = [f"{sign}int{width}" for sign in ("", "u") for width in (8, 16, 32, 64)]
DTYPES = [*INTEGERS, "bool", "string", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
EDGES = [
    *map(
        float,
        [
            "0",
            "-0",
            "1",
            "-1",
            "0.5",
            "-0.5",
            "1.5",
            "2.5",
            "0.1",
            "6",
            "20",
            "-20",
            "88",
            "-100",
            "700",
            "255",
            "256",
            "1e-4",
            "1e-20",
        ],
    )
]
EXTREMES = [
    *map(float, ["inf", "-inf", "nan", "1e-40", "-1e-40", "1e-310", "3e38", "-3e38", "65504", "1e10"]),
    2.0**31,
    2.0**63,
]
MAKERS = {}


def makes(names):
    """A maker takes the dice. It gives the operands, or those and the attributes."""
    return lambda maker: MAKERS.update(dict.fromkeys(names.split(), maker)) or maker


def ints(values):
    return numpy.array(values, numpy.int32)


def longs(values):
    return numpy.array(values, numpy.int64)


def floats(values, dtype="float32"):
    return numpy.array(values, dtype)


def strings(values):
    return numpy.array(values, object)


def _allowed_dtypes(definition):
    names = "T", "Tparams", "Tvalues", "dtype", "Tidx", "Ta", "SrcT"
    for name in (*names, *[argument.type_attr for argument in definition.inputs[:1]]):
        if attr := definition.attrs.get(name):
            return [dtype for dtype in DTYPES if not attr.allowed or dtype in attr.allowed] or ["float32"]
    return [argument.type or "float32" for argument in definition.inputs[:1]] or ["int32"]


class Dice(random.Random):
    def __init__(self, name, seed):
        super().__init__(f"{name} {seed}")
        self.name = name
        allowed = ["bool"] if name in ("All", "Any") else _allowed_dtypes(op_def(name))
        self.dtype = self.choice(allowed + 2 * [dtype for dtype in allowed if dtype in ("float32", "int32")])
        self.wildness = self.choice([0, 0, 0.3, 0.7])

    def flag(self):
        return self.random() < 0.5

    def flags(self, names):
        return {name: self.flag() for name in names.split()}

    def shape(self, low=0, high=3):
        return [0 if self.random() < 0.04 else self.randint(1, 4) for _ in range(self.randint(low, high))]

    def sizes(self, count, largest=4):
        """None of them is zero."""
        return [self.randint(1, largest) for _ in range(count)]

    def axis(self, rank):
        return (
            self.randint(-rank, rank - 1) if rank and self.random() < 0.95 else self.choice([rank, -rank - 1])
        )

    def below(self, limit):
        return self.randrange(limit) if limit and self.random() < 0.98 else self.choice([-1, limit])

    def element(self, dtype):
        is_wild = self.random() < self.wildness
        if dtype == "string":
            return self.choice([b"", b"a", b"bc", b"a\0", b"\xff", "é".encode()])
        if dtype == "bool":
            return self.flag()
        if dtype in INTEGERS:
            limits = numpy.iinfo(dtype)
            edges = [limits.min, limits.max, limits.max // 2 + 1, 0, -1]
            return max(
                limits.min, self.choice(edges) if is_wild else self.choice([1, 1, -1]) * self.randint(1, 9)
            )
        if dtype.startswith("complex"):
            return complex(self.element("float32"), self.element("float32"))
        return (
            self.choice(self.choice([EDGES, EDGES, EXTREMES])) if is_wild else round(self.uniform(-2, 4), 3)
        )

    def filled(self, shape, draw, dtype):
        with numpy.errstate(all="ignore"):
            values = [draw() for _ in range(math.prod(shape))]
            return numpy.array(values, object if dtype == "string" else dtype).reshape(shape)

    def tensor(self, shape=None, dtype=None):
        shape, dtype = self.shape() if shape is None else shape, dtype or self.dtype
        if self.random() < 0.1:
            same = self.element(dtype)
            return self.filled(shape, lambda: same, dtype)
        return self.filled(shape, lambda: self.element(dtype), dtype)

    def between(self, low, high, shape=(), dtype=None):
        """Ordinary numbers, for a result that edge values would leave to rounding."""
        dtype = dtype or self.dtype

        def draw():
            first, second = (round(self.uniform(low, high), 3) for _ in "ri")
            return (
                abs(int(first))
                if dtype in INTEGERS
                else complex(first, second)
                if "complex" in dtype
                else first
            )

        return self.filled(shape, draw, dtype)

    def picks(self, pool, shape=None, dtype="string"):
        return self.filled(self.shape(0, 2) if shape is None else shape, lambda: self.choice(pool), dtype)

    def indices(self, shape, limit):
        return self.filled(shape, lambda: self.below(limit), "int32")

    def coordinates(self, count, sizes):
        return ints([[*map(self.below, sizes)] for _ in range(count)]).reshape(count, len(sizes))

    def splits(self, count, rows=None):
        """Those of a ragged tensor with so many values."""
        rows = self.randint(1, 3) if rows is None else rows
        return longs([0, *sorted(self.randint(0, count) for _ in range(rows - 1)), count][: rows + 1])

    def narrowed(self, shape):
        """A shape that broadcasts to this one, most of the time."""
        if self.random() < 0.05:
            return self.shape()
        return (
            shape
            if self.flag()
            else [self.choice([1, size]) for size in shape[self.randint(0, len(shape)) :]]
        )
