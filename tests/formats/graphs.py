"""Making small models, and writing, running and looking at their results."""

import shutil

import numpy

import tfcall_opt
from oracle import answers_of, difference
from support import ROOT
from tfcall_opt.formats.tensorflow.checkpoint.bundle import write_checkpoint
from tfcall_opt.formats.tensorflow.proto.schema import GraphDef, NodeDef, SavedModel
from tfcall_opt.formats.tensorflow.proto.tensors import dtype_number, tensor_to_proto
from tfcall_opt.ir.elements import DenseAttr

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


def array(name, values, dtype="float32"):
    tensor = DenseAttr.from_array(numpy.array(values, dtype))
    made = node(name, "Const", dtype={"type": dtype_number(tensor.type)})
    tensor_to_proto(tensor, made.attr["value"].tensor)
    return made


def text(name, *strings, sizes=()):
    tensor = {"dtype": 7, "tensor_shape": shape(*sizes)["shape"], "string_val": strings}
    return node(name, "Const", dtype=STRING, value={"tensor": tensor})


def variable(name, *sizes, **attrs):
    return node(name, "VariableV2", dtype=FLOAT, shape=shape(*sizes), **attrs)


def shape(*sizes):
    return {"shape": {"dim": [{"size": size} for size in sizes]}}


def shapes(*sizes):
    return {"list": {"shape": [shape(*sizes)["shape"]]}}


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


def signature(inputs, outputs):
    """Each tensor's key is its node's name."""
    ends = {"inputs": inputs, "outputs": outputs}
    return {side: {name: {"name": f"{name}:0"} for name in names} for side, names in ends.items()}


def saved_model(folder, proto, inputs="x", outputs="y", tags=("serve",), others=(), **fields):
    """A model with one signature. `fields` are its MetaGraph's, and `others` are more MetaGraphs."""
    served = {"serving_default": signature(inputs.split(), outputs.split())}
    meta = {"graph_def": proto, "signature_def": served, "meta_info_def": {"tags": tags}, **fields}
    (model := folder / "model").mkdir(parents=True)
    (model / "saved_model.pb").write_bytes(SavedModel(meta_graphs=[*others, meta]).SerializeToString())
    return model


def checkpoint(prefix, **values):
    prefix.parent.mkdir(exist_ok=True)
    tensors = {name: DenseAttr.from_array(numpy.array(value, "f")) for name, value in values.items()}
    write_checkpoint(str(prefix), tensors)


def edited(folder, name, edit=None):
    """A copy of a model. `edit` changes the MetaGraph that is served."""
    model = shutil.copytree(MODELS / name, folder / name)
    if edit:
        proto = SavedModel.FromString((model / "saved_model.pb").read_bytes())
        edit(proto.meta_graphs[-1])
        (model / "saved_model.pb").write_bytes(proto.SerializeToString())
    return model


def write(module, path, emit, pipeline="", requests=(), *, runs=True):
    """The file must answer as the module did before the pipeline, unless that is nothing that `runs`."""
    original = tfcall_opt.parse(module.print(debuginfo=True)) if pipeline and runs else module
    if pipeline:
        module.run(pipeline)
    module.save(path, emit=emit)
    if runs:
        answers = answers_of(original, requests, one_signature=emit == "graphdef")
        assert not (found := difference(answers, module, path)), found
    return path


def as_graphdef(module, folder, pipeline="", **options):
    return GraphDef.FromString(write(module, folder / "out.pb", "graphdef", pipeline, **options).read_bytes())


def saved(module, folder, pipeline="", **options):
    return write(module, folder / "out", "saved-model", pipeline, **options)


def answer(model, signature=None, **request):
    """Of a module, or of the model at a path, as lists."""
    module = model if isinstance(model, tfcall_opt.Module) else tfcall_opt.load(model)
    return {name: value.tolist() for name, value in module.call(request, signature).items()}


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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
