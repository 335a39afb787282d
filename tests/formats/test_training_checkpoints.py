"""A TensorFlow 1 checkpoint, with its .meta file or with a GraphDef."""

import pytest
from graphs import (
    SCALAR,
    answer,
    as_graphdef,
    by_name,
    checkpoint,
    files_of,
    graph,
    node,
    placeholder,
    saved,
    text,
    typed,
    variable,
)

import tfcall_opt
from oracle import command
from tfcall_opt.formats.tensorflow.proto.schema import MetaGraphDef

TRAINING = graph(
    placeholder("x", shape=SCALAR),
    placeholder("labels", shape=SCALAR),
    variable("w", device="/job:ps/gpu:0"),
    variable("w/Adam"),
    typed("scaled", "Mul", "x", "w"),
    typed("y", "Neg", "scaled"),
    typed("loss", "SquaredDifference", "scaled", "labels"),
    typed("gradients/step", "Mul", "loss", "w/Adam"),
    typed("train", "AssignSub", "w", "gradients/step"),
    text("save/Const", b"model"),
    text("save/names", b"weight", b"slot", sizes=[2]),
    text("save/slices", b"", b"", sizes=[2]),
    node(
        "save/read", "RestoreV2", "save/Const", "save/names", "save/slices", dtypes={"list": {"type": [1, 1]}}
    ),
    typed("save/Assign", "Assign", "w", "save/read"),
    typed("save/Assign_1", "Assign", "w/Adam", "save/read:1"),
    node("save/restore_all", "NoOp", "^save/Assign", "^save/Assign_1"),
)


@pytest.fixture(autouse=True)
def moved_folder(tmp_path, monkeypatch):
    """Steps 5 and 10, in a folder whose `checkpoint` file still says where it was."""
    monkeypatch.chdir(tmp_path)
    saver = {"filename_tensor_name": "save/Const:0", "restore_op_name": "save/restore_all"}
    for step in (5, 10):
        checkpoint(tmp_path / f"run/model.ckpt-{step}", weight=step, slot=0)
        meta = MetaGraphDef(graph_def=TRAINING, saver_def=saver)
        (tmp_path / f"run/model.ckpt-{step}.meta").write_bytes(meta.SerializeToString())
    (tmp_path / "run/checkpoint").write_text('model_checkpoint_path: "/elsewhere/run/model.ckpt-10"\r\n')
    (tmp_path / "graph.pb").write_bytes(TRAINING.SerializeToString())
    checkpoint(tmp_path / "by_node/values", w=7)


@pytest.mark.parametrize(
    ("path", "values", "weight"),
    [
        ("run", None, 10),
        ("run/checkpoint", None, 10),
        ("run/model.ckpt-5", None, 5),
        ("run/model.ckpt-5.meta", None, 5),
        ("run/model.ckpt-5.data-00000-of-00001", None, 5),
        ("run/model.ckpt-5.meta", "run", 10),
        ("graph.pb", "run/model.ckpt-5", 5),
        ("graph.pb", "run", 10),
        ("graph.pb", "by_node/values.index", 7),
        ("graph.pb", "by_node", 7),
    ],
)
def test_it_freezes_by_any_of_its_names(tmp_path, path, values, weight):
    frozen = as_graphdef(tfcall_opt.load(path, outputs="y", checkpoint=values), tmp_path, "freeze")
    assert {name: each.device for name, each in by_name(frozen).items()} == dict.fromkeys(
        ("x", "w", "scaled", "y"), ""
    )
    assert answer("out.pb", x=2.0) == {"y": -2 * weight}


def test_a_copied_folder_gives_its_own_values_and_an_empty_one_those_that_it_names(tmp_path):
    for folder in ("copy", "pointer"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "checkpoint").write_text('model_checkpoint_path: "../by_node/values"')
    checkpoint(tmp_path / "copy/values", w=3)
    for folder, weight in (("copy", 3), ("pointer", 7)):
        assert answer(tfcall_opt.load("graph.pb", outputs="y", checkpoint=folder), x=1.0) == {"y": -weight}


def test_it_becomes_a_saved_model_without_the_optimizers_slots(tmp_path):
    written = saved(tfcall_opt.load("run", outputs="y"), tmp_path)
    assert answer(written, x=2.0) == {"y": -20}
    assert b"Adam" not in b"".join(files_of(written).values())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --freeze -o out.pb", "name them with --outputs; likely ones are 'y', and --list-tensors"),
        ("run --outputs=scale --freeze -o out.pb", "the nearest is 'scaled'"),
        ("run --outputs=y -o out.pb", "cannot hold the variable 'w'; --freeze makes it a constant"),
        ("run --outputs=train --freeze -o out.pb", "the variable 'w', which tf.AssignSub writes"),
        ("run --outputs=y -o run/", "will not replace"),
        ("run --outputs=y -o run/model.ckpt-10.index", "would delete the input"),
        ("graph.pb --checkpoint=absent --outputs=y -o out/", "absent.index: error: cannot read"),
        ("graph.pb --checkpoint=. --outputs=y -o out/", "this folder holds no checkpoint"),
        ("graph.pb --checkpoint=by_node --outputs=gradients/step -o out/", "the checkpoint has no tensor"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, line, message):
    before = files_of(tmp_path)
    status, said = command(*line.split())
    assert (status, files_of(tmp_path)) == (1, before)
    assert message in said
