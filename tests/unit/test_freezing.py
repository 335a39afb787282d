import numpy

from tfcall_opt import parse
from tfcall_opt.ir.blob import BufferBlob
from tfcall_opt.ir.elements import DenseAttr

SHARED_WEIGHT = """
!weights = tensor<1000xf32>
!handle = tensor<!tf_type.resource<!weights>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "w", type = !weights, value = dense<0.0> : !weights}> : () -> ()
  func.func @serve(%p: tensor<i1> {tf_saved_model.index_path = [0]}, %w: !handle {tf_saved_model.bound_input = @w})
      -> (!weights {tf_saved_model.index_path = [0]}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.If"(%p, %w) <{then_branch = @negated, else_branch = @plain, is_stateless = false}> : (tensor<i1>, !handle) -> !weights
    return %0 : !weights
  }
  func.func private @negated(%w: !handle) -> !weights {
    %0 = "tf.ReadVariableOp"(%w) : (!handle) -> !weights
    %1 = "tf.Neg"(%0) : (!weights) -> !weights
    return %1 : !weights
  }
  func.func private @plain(%w: !handle) -> !weights {
    %0 = "tf.ReadVariableOp"(%w) : (!handle) -> !weights
    return %0 : !weights
  }
}
"""


def test_a_shared_weight_is_stored_once_and_never_read():
    module, reads = parse(SHARED_WEIGHT), []
    [variable] = module.op.find("tf_saved_model.global_tensor")
    blob = BufferBlob(numpy.arange(7, 1007, dtype="f").tobytes(), reads.append)
    variable.set("value", DenseAttr.from_blob(variable.attribute("type"), blob))
    module.run("freeze")
    assert reads == []
    [constant] = module.op.find("tf.Const")
    assert constant.result.constant().tolist() == [*range(7, 1007)]
    assert len(reads) == 1
    assert "resource" not in str(module)
