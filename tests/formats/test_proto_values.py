import numpy
import pytest

from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.formats.tensorflow.proto import schema
from tfcall_opt.formats.tensorflow.proto.attributes import attributes_from_proto, attributes_to_proto
from tfcall_opt.formats.tensorflow.proto.streaming import LargeTensors
from tfcall_opt.formats.tensorflow.proto.tensors import (
    tensor_chunks,
    tensor_from_proto,
    tensor_items,
    tensor_to_proto,
)
from tfcall_opt.ir.attributes import ArrayAttr, IntegerAttr, StringAttr
from tfcall_opt.ir.elements import DenseAttr, ResourceAttr, is_numeric
from tfcall_opt.ir.types import F32, TensorType


def proto_of(dtype, sizes, values=""):
    dims = " ".join(f"dim {{ size: {size} }}" for size in sizes)
    return schema.parse_text(schema.TensorProto, f"dtype: DT_{dtype} tensor_shape {{ {dims} }} {values}")


def written(tensor):
    tensor_to_proto(tensor, proto := schema.TensorProto())
    return proto


@pytest.mark.parametrize(
    ("dtype", "sizes", "values", "text"),
    [
        ("FLOAT", [2], "", "dense<0.000000e+00> : tensor<2xf32>"),
        ("INT32", [4], "int_val: [1, -2]", "dense<[1, -2, -2, -2]> : tensor<4xi32>"),
        ("INT8", [1], "int_val: [-1, 5]", "dense<-1> : tensor<1xi8>"),
        ("INT4", [2], "int_val: [1, -2]", "dense<[1, -2]> : tensor<2xi4>"),
        ("HALF", [], "half_val: 15360", "dense<1.000000e+00> : tensor<f16>"),
        ("BOOL", [2], "bool_val: [true, false]", "dense<[true, false]> : tensor<2xi1>"),
        (
            "COMPLEX64",
            [],
            "scomplex_val: [1, 2]",
            "dense<(1.000000e+00,2.000000e+00)> : tensor<complex<f32>>",
        ),
        ("FLOAT8_E5M2", [2], 'float8_val: "<"', "dense<1.000000e+00> : tensor<2xf8E5M2>"),
        ("FLOAT", [0, 3], "", "dense<> : tensor<0x3xf32>"),
        (
            "STRING",
            [3],
            r'string_val: ["a", "\377"]',
            r'dense<["a", "\FF", "\FF"]> : tensor<3x!tf_type.string>',
        ),
        ("STRING", [2], r'tensor_content: "\001\002abc"', 'dense<["a", "bc"]> : tensor<2x!tf_type.string>'),
        ("FLOAT", [10**6, 10**6], "float_val: [1, 1]", "dense<1.000000e+00> : tensor<1000000x1000000xf32>"),
    ],
)
def test_a_tensor_is_spelled_as_tensorflow_spells_it(dtype, sizes, values, text):
    tensor = tensor_from_proto(proto_of(dtype, sizes, values))
    assert repr(tensor) == text
    assert tensor_from_proto(written(tensor)) is tensor


@pytest.mark.parametrize("name", [name for name, dtype in BY_NAME.items() if is_numeric(dtype.element)])
@pytest.mark.parametrize("values", [[1], [1, 0, 1], [1] * 20000, [1, 0] * 3000], ids=len)
def test_every_numeric_dtype_comes_back(name, values):
    element = BY_NAME[name].element
    tensor = DenseAttr.from_array(numpy.array(values).astype(element.dtype), element)
    assert tensor_from_proto(written(tensor)) is tensor


def test_a_quantized_tensor_is_held_as_its_proto():
    proto = proto_of("QUINT8", [3], r'tensor_content: "\001\"\377"')
    tensor = tensor_from_proto(proto)
    text = rb'tftensor$dtype: DT_QUINT8 tensor_shape { dim { size: 3 } } tensor_content: "\001\"\377"'
    assert repr(tensor) == f'#tf_type<tensor_proto : "0x{text.hex().upper()}"> : tensor<3x!tf_type.quint8>'
    assert written(tensor) == proto
    assert b"".join(tensor_chunks(tensor_from_proto(proto_of("QINT8", [3], "int_val: -1")))) == b"\xff" * 3


def test_a_variant_is_held_as_its_proto():
    proto = proto_of("VARIANT", [], 'variant_val { type_name: "list" }')
    assert written(tensor_from_proto(proto)) == proto
    assert tensor_items(tensor_from_proto(proto)) == [b"\n\x04list"]


def test_only_a_large_splat_is_written_short():
    assert len(written(tensor_from_proto(proto_of("FLOAT", [64], "float_val: 1"))).tensor_content) == 256
    assert written(tensor_from_proto(proto_of("FLOAT", [10**6], "float_val: 1"))).float_val == [1]


def test_a_short_list_stays_short():
    proto = proto_of("INT32", [10**8], "int_val: [1, 2]")
    assert written(tensor_from_proto(proto)) == proto
    assert tensor_from_proto(proto_of("INT32", [1000], "int_val: [1, 2]")).array().sum() == 1999


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (proto_of("FLOAT", [2], 'tensor_content: "abc"'), "holds 3 bytes, but a tensor<2xf32> takes 8"),
        (proto_of("FLOAT", [-1]), "impossible shape"),
        (proto_of("FLOAT", [2**40, 2**40]), "impossible shape"),
        (proto_of("FLOAT", [2**40], "float_val: [1, 2]"), "more than 2 GB"),
        (proto_of("STRING", [2**40], 'string_val: ["a", "b"]'), "more than 2 GB"),
        (proto_of("STRING", [2**40], 'tensor_content: "a"'), "too few bytes"),
        (proto_of("INVALID", []), "unknown dtype 0"),
    ],
)
def test_a_bad_tensor_is_refused_before_memory_is_taken(proto, message):
    with pytest.raises(ValueError, match=message):
        tensor_from_proto(proto)


def test_attributes_of_every_kind_come_back():
    values = {
        's: "a\\377"': '"a\\FF"',
        "i: -3": "-3 : i64",
        "f: 1.5": "1.500000e+00 : f32",
        "b: false": "false",
        "type: DT_INT32_REF": "!tf_type.int32ref",
        "shape { dim { size: -1 } dim { size: 2 } }": "#tf_type.shape<?x2>",
        "shape { unknown_rank: true }": "#tf_type.shape<*>",
        "shape { }": "#tf_type.shape<>",
        "list { }": "[]",
        "list { i: [1, 2] }": "[1, 2]",
        'list { func { name: "f" } }': "[@f]",
        'placeholder: "T"': '#tf_type.placeholder<"T">',
        "": "unit",
    }
    for value, text in values.items():
        node = schema.parse_text(schema.NodeDef, f'attr {{ key: "a" value {{ {value} }} }}')
        attributes = attributes_from_proto(node.attr)
        assert repr(attributes["a"]) == text
        attributes_to_proto(attributes.items(), (copy := schema.NodeDef()).attr)
        assert copy == node


def test_the_attributes_of_a_function_stand_beside_it():
    text = 'attr { key: "f" value { func { name: "g" attr { key: "T" value { type: DT_FLOAT } } } } }'
    node = schema.parse_text(schema.NodeDef, text)
    attributes = attributes_from_proto(node.attr)
    assert repr(attributes) == "{'f': @g, 'f.T': f32}"
    attributes_to_proto(attributes.items(), (copy := schema.NodeDef()).attr)
    assert copy == node


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        (ArrayAttr((IntegerAttr(1), StringAttr("a"))), "several kinds"),
        (ArrayAttr((ArrayAttr(()),)), "cannot hold"),
        (ResourceAttr(TensorType((2,), F32), "__elided__"), "elided"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused(attribute, message):
    with pytest.raises(ValueError, match=f"attribute 'a' .*{message}"):
        attributes_to_proto([("a", attribute)], schema.NodeDef().attr)


def test_streaming_gives_the_bytes_of_the_whole_message():
    def model(large):
        message = schema.SavedModel(saved_model_schema_version=1)
        graph = message.meta_graphs.add().graph_def
        for size, nodes in (
            (3, graph.node),
            (600, graph.node),
            (70000, graph.library.function.add().node_def),
        ):
            weights = DenseAttr.from_array(numpy.arange(size, dtype="f"))
            attributes_to_proto(
                [("value", weights), ("z", IntegerAttr(size))], nodes.add(name="w").attr, large
            )
        return message

    streamed = model(large := LargeTensors())
    assert streamed.ByteSize() < 400
    serialized, whole = large.serialize(streamed), model(None).SerializeToString(deterministic=True)
    assert (serialized.size, b"".join(serialized)) == (len(whole), whole)


def test_a_text_model_may_hold_what_the_schema_leaves_out():
    text = """meta_graphs {
      object_graph_def { nodes { children { node_id: 1 } } }
      collection_def { key: "k" value { any_list { value { [type.googleapis.com/some.Other] { a: 1 } } } } }
      meta_info_def { tags: "serve" }
    }"""
    assert schema.parse_text(schema.SavedModel, text).meta_graphs[0].meta_info_def.tags == ["serve"]
    with pytest.raises(ValueError, match=r"1:8 .*nmae"):
        schema.parse_text(schema.GraphDef, 'node { nmae: "x" }')
