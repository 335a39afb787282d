// RUN: tfcall-opt %s --split-input-file --quant-insert-main-function --verify-diagnostics | FileCheck %s

// CHECK: func.func private @serve(%arg0: tensor<f32>) -> tensor<f32>
// CHECK: func.func @main(%arg0: tensor<f32> {tf_saved_model.index_path = ["x:0"]})
// CHECK-NEXT: %0 = "tf.PartitionedCall"(%arg0) {{.*}}f = @serve
// CHECK: %1:2 = "tf.IdentityN"(%cst, %0)
// CHECK-NEXT: return %1#1
module attributes {tf_saved_model.semantics} {
  func.func @serve(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}) -> (tensor<f32> {tf_saved_model.index_path = ["y"]})
      attributes {tf.entry_function = {inputs = "x:0", outputs = "y:1"}, tf_saved_model.exported_names = ["serve"]} {
    return %x : tensor<f32>
  }
}

// -----

// CHECK: func.func private @main_0
// CHECK: inputs = "main_0_x:0,log_x:0"
// CHECK-NEXT: "tf.PartitionedCall"(%arg0) {{.*}}f = @main_0
// CHECK-NEXT: "tf.StatefulPartitionedCall"(%arg1) {{.*}}f = @log
!s = tensor<!tf_type.string>
module attributes {tf_saved_model.semantics} {
  func.func @main(%x: !s {tf_saved_model.index_path = ["x"]})
      attributes {tf.entry_function = {inputs = "x:0"}, tf_saved_model.exported_names = ["first"]} {
    return
  }
  func.func @log(%x: !s {tf_saved_model.index_path = ["x"]})
      attributes {tf.entry_function = {inputs = "x:0"}, tf_saved_model.exported_names = ["log"]} {
    "tf.PrintV2"(%x) : (!s) -> ()
    return
  }
}
