"""Stacks, tensor arrays and variables give the same numbers once they are plain tensors."""

import random
from itertools import count

import numpy as np
import pytest

import tfcall_opt
from tfcall_opt import OptError
from tfcall_opt.ir.context import context_of
from tfcall_opt.transforms.state.array_lists import arrays_to_lists
from tfcall_opt.transforms.state.promotion import promote_variables

TYPES = """
!f = tensor<2xf32>
!i = tensor<i32>
!b = tensor<i1>
!flow = tensor<f32>
!v = tensor<!tf_type.resource<tensor<2xf32>>>
!h = tensor<2x!tf_type.resource>
!ref = tensor<2x!tf_type.f32ref>
"""
CALL = 'config = "", config_proto = "", executor_type = ""'


class Program:
    """Random accesses to two handles, which are passed to nested bodies in any order, or twice."""

    def __init__(self, seed, handle, access):
        self.random, self.names, self.functions = random.Random(seed), count(), []
        self.handle, self.access = handle, access

    def name(self, sigil="%"):
        return f"{sigil}n{next(self.names)}"

    def op(self, lines, name, operands, signature, attrs=""):
        result = "" if signature.endswith("()") else self.name()
        lines.append(f'{result}{" = " * bool(result)}"tf.{name}"({operands}) {{{attrs}}} : {signature}')
        return result

    def number(self, lines, value):
        return self.op(lines, "Const", "", "() -> !i", f"value = dense<{value}> : !i")

    def block(self, lines, handles, x, depth):
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.choice([self.call, self.branch, self.loop, None, None][0 if depth else 3 :])
            if kind:
                x = kind(lines, self.random.choices(handles, k=2), x, depth - 1)
            else:
                x = self.access(self, lines, self.random.choice(handles), x)
        return x

    def function(self, results, fill):
        name, lines, handle = self.name("@"), [], self.handle
        returned = fill(lines)
        head = f"func.func private {name}(%a: {handle}, %x: !f, %b: {handle}, %i: !i) -> ({results})"
        self.functions.append("\n".join([head + " {", *lines, f"return {returned} : {results}", "}"]))
        return name

    def callee(self, depth):
        return self.function(
            f"!f, {self.handle}", lambda ls: self.block(ls, ["%a", "%b"], "%x", depth) + ", %b"
        )

    def passing(self, lines, name, first, handles, x, attrs):
        (a, b), result, h = handles, self.name(), self.handle
        operands, types = f"{a}, {x}, {b}, {self.number(lines, 0)}", f"{h}, !f, {h}, !i"
        results = types if name == "While" else f"!f, {h}"
        given = f"({first + ', ' if first else ''}{operands}) {{{attrs}}} : ({'!b, ' * bool(first)}{types})"
        lines.append(f'{result}:{results.count(",") + 1} = "tf.{name}"{given} -> ({results})')
        value, handle = (1, 2) if name == "While" else (0, 1)
        return self.access(self, lines, f"{result}#{handle}", f"{result}#{value}")

    def call(self, lines, handles, x, depth):
        return self.passing(
            lines, "StatefulPartitionedCall", "", handles, x, f"f = {self.callee(depth)}, {CALL}"
        )

    def branch(self, lines, handles, x, depth):
        chosen = self.random.choice(["true", "false"])
        truth = self.op(lines, "Const", "", "() -> !b", f"value = dense<{chosen}> : !b")
        attrs = (
            f"then_branch = {self.callee(depth)}, else_branch = {self.callee(depth)}, is_stateless = false"
        )
        return self.passing(lines, "If", truth, handles, x, attrs)

    def loop(self, lines, handles, x, depth):
        def body(ls):
            step = self.op(ls, "AddV2", f"%i, {self.number(ls, 1)}", "(!i, !i) -> !i")
            return f"%a, {self.block(ls, ['%a', '%b'], '%x', depth)}, %b, {step}"

        limit = self.random.randint(0, 2)
        condition = self.function(
            "!b", lambda ls: self.op(ls, "Less", f"%i, {self.number(ls, limit)}", "(!i, !i) -> !b")
        )
        body = self.function(f"{self.handle}, !f, {self.handle}, !i", body)
        return self.passing(
            lines, "While", "", handles, x, f"cond = {condition}, body = {body}, is_stateless = false"
        )

    def text(self, make, finish):
        lines = []
        handles = [make(self, lines, index) for index in range(2)]
        x = self.block(lines, handles, "%x", 2)
        results = [x, *[finish(self, lines, handle) for handle in handles]]
        main = [
            "func.func @main(%x: !f) -> (!f, !f, !f) {",
            *lines,
            f"return {', '.join(results)} : !f, !f, !f",
            "}",
        ]
        return "\n".join([TYPES, *main, *self.functions])


def mixed(p, lines, a, b):
    return p.op(lines, "Sin", p.op(lines, "Sub", f"{a}, {b}", "(!f, !f) -> !f"), "(!f) -> !f")


def read(p, lines, handle):
    return p.op(lines, "ReadVariableOp", handle, "(!v) -> !f")


def variable_program(seed):
    def make(p, lines, index):
        handle = p.op(lines, "VarHandleOp", "", "() -> !v", f'container = "", shared_name = "v{index}"')
        p.op(lines, "AssignVariableOp", f"{handle}, %x", "(!v, !f) -> ()")
        return handle

    def access(p, lines, handle, x):
        if write := p.random.choice(
            ["AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp", "", ""]
        ):
            p.op(lines, write, f"{handle}, {x}", "(!v, !f) -> ()")
        return mixed(p, lines, x, read(p, lines, handle)) if p.random.random() < 0.7 else x

    return Program(seed, "!v", access).text(make, read)


def stack_program(seed):
    def push(p, lines, handle, x):
        return p.op(lines, "StackPushV2", f"{handle}, {x}", "(!h, !f) -> !f")

    def pop(p, lines, handle):
        return p.op(lines, "StackPopV2", handle, "(!h) -> !f")

    def make(p, lines, index):
        attrs = f'elem_type = f32, stack_name = "s{index}"'
        push(p, lines, handle := p.op(lines, "StackV2", p.number(lines, 200), "(!i) -> !h", attrs), "%x")
        return handle

    def access(p, lines, handle, x):
        return push(
            p, lines, handle, mixed(p, lines, x, pop(p, lines, handle) if p.random.random() < 0.5 else x)
        )

    return Program(seed, "!h", access).text(make, pop)


def outputs(module, **more):
    return [*module.call({"input_0": np.float32([0.3, -1.7]), **more}).values()]


REGIONS = "tf-functional-control-flow-to-regions,inline{default-pipeline=},symbol-dce,"


@pytest.mark.parametrize("before", ["", REGIONS], ids=["functions", "regions"])
@pytest.mark.parametrize("seed", range(25))
def test_promoted_variables_hold_what_they_held(seed, before):
    module = tfcall_opt.parse(variable_program(seed))
    x, first, second = outputs(module)
    module.run(before + "tf-promote-resources-to-args,symbol-dce")
    assert "resource<" not in str(module)
    np.testing.assert_array_equal(outputs(module), [x, first, second, first, second])


@pytest.mark.parametrize("before", ["", REGIONS], ids=["functions", "regions"])
@pytest.mark.parametrize("seed", range(10))
def test_a_stack_in_a_buffer_pops_what_it_popped(seed, before):
    module = tfcall_opt.parse(stack_program(seed))
    wanted = outputs(module)
    module.run(before + "tf-stack-ops-decomposition,tf-promote-resources-to-args,symbol-dce")
    assert "resource" not in str(module).replace("resource_lifted", "")
    np.testing.assert_array_equal(outputs(module), wanted)


def array_program(size="dynamic_size = false", more=""):
    """Unstacks the input, and has a loop write twice each of its rows to another array."""
    attrs = "dtype = f32, element_shape = #tf_type.shape<*>, identical_element_shapes = true"
    return f"""{TYPES}
    module attributes {{tf.versions = {{producer = 2474 : i32}}}} {{
    func.func @main(%x: tensor<3x2xf32>) -> (tensor<3x2xf32>, !i, tensor<2x2xf32>) {{
      %zero = "tf.Const"() {{value = dense<0> : !i}} : () -> !i
      %three = "tf.Const"() {{value = dense<3> : !i}} : () -> !i
      %all = "tf.Const"() {{value = dense<[0, 1, 2]> : tensor<3xi32>}} : () -> tensor<3xi32>
      %turned = "tf.Const"() {{value = dense<[1, 2, 0]> : tensor<3xi32>}} : () -> tensor<3xi32>
      %some = "tf.Const"() {{value = dense<[1, 2]> : tensor<2xi32>}} : () -> tensor<2xi32>
      %in:2 = "tf.TensorArrayV3"(%three) {{{attrs}}} : (!i) -> (!h, !flow)
      %out:2 = "tf.TensorArrayV3"(%three) {{{attrs}, {size}}} : (!i) -> (!h, !flow)
      %full = "tf.TensorArrayScatterV3"(%in#0, %turned, %x, %in#1)
        : (!h, tensor<3xi32>, tensor<3x2xf32>, !flow) -> !flow
      %0:5 = "tf.While"(%zero, %in#0, %full, %out#0, %out#1) {{cond = @c, body = @b, is_stateless = false}}
        : (!i, !h, !flow, !h, !flow) -> (!i, !h, !flow, !h, !flow)
      {more}
      %n = "tf.TensorArraySizeV3"(%out#0, %0#4) : (!h, !flow) -> !i
      %part = "tf.TensorArrayGatherV3"(%0#3, %some, %0#4) : (!h, tensor<2xi32>, !flow) -> tensor<2x2xf32>
      %y = "tf.TensorArrayGatherV3"(%0#3, %all, %0#4) : (!h, tensor<3xi32>, !flow) -> tensor<3x2xf32>
      return %y, %n, %part : tensor<3x2xf32>, !i, tensor<2x2xf32>
    }}
    func.func private @c(%i: !i, %in: !h, %full: !flow, %out: !h, %flow: !flow) -> !b {{
      %n = "tf.TensorArraySizeV3"(%in, %full) : (!h, !flow) -> !i
      %0 = "tf.Less"(%i, %n) : (!i, !i) -> !b
      return %0 : !b
    }}
    func.func private @b(%i: !i, %in: !h, %full: !flow, %out: !h, %flow: !flow) -> (!i, !h, !flow, !h, !flow) {{
      %one = "tf.Const"() {{value = dense<1> : !i}} : () -> !i
      %0 = "tf.TensorArrayReadV3"(%in, %i, %full) : (!h, !i, !flow) -> tensor<*xf32>
      %1 = "tf.AddV2"(%0, %0) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %2 = "tf.TensorArrayWriteV3"(%out, %i, %1, %flow) : (!h, !i, tensor<*xf32>, !flow) -> !flow
      %3 = "tf.AddV2"(%i, %one) : (!i, !i) -> !i
      return %3, %in, %full, %out, %2 : !i, !h, !flow, !h, !flow
    }}}}"""


def assert_rows_are_doubled(module):
    y, size, part = module.call({"input_0": np.float32([[1, 2], [3, 4], [5, 6]])}).values()
    assert (y.tolist(), size, part.tolist()) == ([[10, 12], [2, 4], [6, 8]], 3, [[2, 4], [6, 8]])
    assert "TensorArray" not in str(module)


def as_lists(text):
    module = tfcall_opt.parse(text)
    assert arrays_to_lists(module.op, context_of(module.op.body))
    return tfcall_opt.parse(str(module))


def test_an_array_in_a_buffer_gives_its_rows():
    module = tfcall_opt.parse(array_program())
    module.run("tf-tensor-array-ops-decomposition,tf-promote-resources-to-args")
    assert_rows_are_doubled(module)


@pytest.mark.parametrize("grows", ["true", "false"])
def test_an_array_as_a_list_gives_its_rows(grows):
    text = array_program(f"dynamic_size = {grows}")
    assert_rows_are_doubled(
        as_lists(
            text.replace('%out:2 = "tf.TensorArrayV3"(%three)', '%out:2 = "tf.TensorArrayV3"(%zero)')
            if grows == "true"
            else text
        )
    )


def test_a_list_gets_its_shape_from_a_write_in_a_loop():
    module = as_lists(array_program())
    module.run("tf-shape-inference,tf-tensor-list-ops-decomposition")
    assert "variant" not in str(module)
    assert_rows_are_doubled(module)


def test_reads_of_an_array_in_a_loop_have_the_shape_of_what_was_scattered():
    assert "*x" not in tfcall_opt.optimize(array_program(), "tf-shape-inference")


def test_the_array_of_a_gradient_is_no_list():
    gradient = '%g:2 = "tf.TensorArrayGradV3"(%in#0, %full) {source = "g"} : (!h, !flow) -> (!h, !flow)'
    with pytest.raises(OptError, match="array of a gradient"):
        as_lists(array_program(more=gradient))


@pytest.mark.parametrize(
    ("name", "indices", "updates", "wanted"),
    [
        (
            "ResourceScatterUpdate",
            "dense<[2, 0]> : tensor<2xi32>",
            "dense<[7.0, 8.0]> : tensor<2xf32>",
            [8, 2, 7],
        ),
        ("ResourceScatterAdd", "dense<[[1], [1]]> : tensor<2x1xi32>", "dense<5.0> : tensor<f32>", [1, 12, 3]),
        ("ResourceScatterMax", "dense<0> : tensor<i32>", "dense<5.0> : tensor<f32>", [5, 2, 3]),
        ("ResourceScatterNdSub", "dense<[[2]]> : tensor<1x1xi32>", "dense<[1.0]> : tensor<1xf32>", [1, 2, 2]),
    ],
)
def test_a_scatter_into_a_variable_gives_its_new_value(name, indices, updates, wanted):
    handle = "tensor<!tf_type.resource<tensor<3xf32>>>"
    index_type, update_type = (text.partition(" : ")[2] for text in (indices, updates))
    module = tfcall_opt.parse(f"""func.func @main(%v: {handle}) {{
      %i = "tf.Const"() {{value = {indices}}} : () -> {index_type}
      %u = "tf.Const"() {{value = {updates}}} : () -> {update_type}
      "tf.{name}"(%v, %i, %u) : ({handle}, {index_type}, {update_type}) -> ()
      return
    }}""")
    module.run("tf-promote-resources-to-args")
    assert module.call({"input_0": np.float32([1, 2, 3])})["output_0"].tolist() == wanted


def reference_program(returned):
    return tfcall_opt.parse(f"""{TYPES}
    func.func @main(%x: !f) -> !f attributes {{tf.entry_function = {{inputs = "v:0", outputs = "y:0"}}}} {{
      %v = "tf.VariableV2"() {{container = "", shape = #tf_type.shape<2>, shared_name = "v"}} : () -> !ref
      %read = "tf.Identity"(%v) : (!ref) -> !f
      %before = "tf.Neg"(%read) : (!f) -> !f
      %w = "tf.AssignAdd"(%v, %x) : (!ref, !f) -> !ref
      %after = "tf.Mul"(%w, %before) : (!ref, !f) -> !f
      return {returned} : !f
    }}""")


def test_a_reference_variable_gets_names_that_are_not_taken():
    module = reference_program("%after")
    assert promote_variables(module.op.body.first, context_of(module.op.body), as_signature=True) == [
        ("v", 1, 1)
    ]
    answers = module.call({"v": np.float32([1, 1]), "v_": np.float32([2, 3])})
    assert {name: value.tolist() for name, value in answers.items()} == {"y": [-6, -12], "v__out": [3, 4]}


def test_a_read_that_shares_memory_with_a_later_write_is_refused():
    with pytest.raises(OptError, match="while a read of it is still needed"):
        reference_program("%read").run("tf-promote-resources-to-args")


def test_a_list_in_a_buffer_pops_its_last_item():
    module = tfcall_opt.parse("""
      !l = tensor<!tf_type.variant<tensor<i32>>>
      !i = tensor<i32>
      func.func @main() -> (!i, !i) attributes {tf.entry_function = {inputs = "", outputs = "last,left"}} {
        %shape = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
        %five = "tf.Const"() {value = dense<5> : !i} : () -> !i
        %seven = "tf.Const"() {value = dense<7> : !i} : () -> !i
        %0 = "tf.EmptyTensorList"(%shape, %five) : (tensor<0xi32>, !i) -> !l
        %1 = "tf.TensorListPushBack"(%0, %five) : (!l, !i) -> !l
        %2 = "tf.TensorListPushBack"(%1, %seven) : (!l, !i) -> !l
        %3, %last = "tf.TensorListPopBack"(%2, %shape) : (!l, tensor<0xi32>) -> (!l, !i)
        %left = "tf.TensorListLength"(%3) : (!l) -> !i
        return %last, %left : !i, !i
      }""")
    module.run("tf-tensor-list-ops-decomposition")
    assert "TensorList" not in str(module)
    assert [int(value) for value in module.call({}).values()] == [7, 1]
