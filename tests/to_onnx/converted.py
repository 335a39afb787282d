"""Small models written as expressions, converted, and run in ONNX Runtime beside the interpreter."""

from collections import Counter

import numpy
import onnx

import tfcall_opt
from oracle import answers_of, difference
from tfcall_opt.dialects.tf.expressions import Tf


def numbers(*shape):
    """The same for the same shape, in no order."""
    return numpy.random.default_rng(shape).normal(0, 0.5, shape).astype("float32")


def module_of(make, *types):
    """`make` takes `Tf` and an argument for each type, such as "?x4xf32", and gives the results."""
    module = tfcall_opt.parse(
        "module attributes {tf.versions = {producer = 1}} { func.func @main() { return } }"
    )
    [function] = module.op.find("func.func")
    build = tfcall_opt.Builder.inside(function)
    made = make(Tf(build, function), *[build.add_argument(build.parse(f"tensor<{type}>")) for type in types])
    build.returns(*(made if isinstance(made, list | tuple) else [made]))
    return module


def counted(tf, count, firsts, step):
    """A While that gives `step` the ops of its body, the round and the carried values."""
    types = [value.type for value in (tf.as_value(0), *firsts)]
    test, body = tf.region(*types), tf.region(*types)
    test.op("Yield", test.Less(test.arguments[0], count), types=[])
    body.op("Yield", body.AddV2(body.arguments[0], 1), *step(body, *body.arguments), types=[])
    return tf.op(
        "WhileRegion", tf.as_value(0), *firsts, types=types, regions=[test, body], is_stateless=True
    )[1:]


def list_type(tf, item="*xf32"):
    return [tf.build.parse(f"tensor<!tf_type.variant<tensor<{item}>>>")]


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def converted(module, path, *requests, options="", like=None):
    """How many nodes of each operator the file has. A request is a list of arrays."""
    named = [{f"input_{at}": array for at, array in enumerate(request)} for request in requests]
    answers = answers_of(tfcall_opt.parse(str(like or module)), named)
    module.run(f"convert-tf-to-onnx{{{options}}}")
    module.save(path)
    assert not (found := difference(answers, module, path)), found
    return Counter(node.op_type for node in nodes_of(onnx.load(path).graph))
