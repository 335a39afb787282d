"""Making small GraphDefs, and looking at written ones."""

import tfcall_opt
from support import ROOT
from tfcall_opt.formats.tensorflow.proto.schema import GraphDef, NodeDef, SavedModel

MODELS = ROOT / "tests/formats/models"
FLOAT, INT, STRING, BOOL = ({"type": number} for number in (1, 3, 7, 10))
SCALAR = {"shape": {}}


def node(name, op, *inputs, device="", **attrs):
    return NodeDef(name=name, op=op, input=inputs, device=device, attr=attrs)


def typed(name, op, *inputs, **attrs):
    return node(name, op, *inputs, T=FLOAT, **attrs)


def placeholder(name, dtype=FLOAT, **attrs):
    return node(name, "Placeholder", dtype=dtype, **attrs)


def number(name, value, *controls):
    tensor = {"dtype": 1, "tensor_shape": {}, "float_val": [value]}
    return node(name, "Const", *controls, dtype=FLOAT, value={"tensor": tensor})


def shapes(*sizes):
    return {"list": {"shape": [{"dim": [{"size": size} for size in sizes]}]}}


def function(name, *nodes, result, **fields):
    """From the float `a` to the float `b`."""
    signature = {"name": name, "input_arg": [{"name": "a", **FLOAT}], "output_arg": [{"name": "b", **FLOAT}]}
    return {"signature": signature, "node_def": nodes, "ret": {"b": result}, **fields}


def graph(*nodes, functions=(), producer=27):
    library = {"function": functions} if functions else None
    return GraphDef(node=nodes, library=library, versions={"producer": producer})


def load_graph(folder, proto, **choice):
    (folder / "in.pb").write_bytes(proto.SerializeToString())
    return tfcall_opt.load(folder / "in.pb", **choice)


def as_graphdef(module, folder, pipeline="", **options):
    if pipeline:
        module.run(pipeline)
    module.save(folder / "out.pb", emit="graphdef", **options)
    return GraphDef.FromString((folder / "out.pb").read_bytes())


def meta_graph(model):
    return SavedModel.FromString((model / "saved_model.pb").read_bytes()).meta_graphs[-1]


def by_name(proto):
    return {node.name: node for node in proto.node}


def ancestors(proto, name):
    """The nodes that running this one runs, itself included."""
    nodes, found, pending = by_name(proto), {}, [name]
    while pending:
        current = pending.pop().lstrip("^").partition(":")[0]
        if current not in found:
            found[current] = nodes[current]
            pending += nodes[current].input
    return found


def ops_run_by(proto, name):
    return sorted(node.op for node in ancestors(proto, name).values())


def control_edges(proto):
    return {(source[1:], node.name) for node in proto.node for source in node.input if source[0] == "^"}
