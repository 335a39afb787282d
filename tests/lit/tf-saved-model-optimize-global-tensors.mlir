// RUN: tfcall-opt %s --split-input-file --tf-saved-model-optimize-global-tensors | FileCheck %s

// CHECK: <{sym_name = "weight"
// CHECK-NEXT: <{is_mutable, sym_name = "total"
// CHECK-NEXT: func.func @serve
// CHECK-NOT: @unused
// CHECK: return
!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "weight", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "total", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "unused", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  func.func @serve(%weight: !handle {tf_saved_model.bound_input = @weight}, %total: !handle {tf_saved_model.bound_input = @total}, %unused: !handle {tf_saved_model.bound_input = @unused}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.ReadVariableOp"(%weight) : (!handle) -> tensor<f32>
    "tf.AssignAddVariableOp"(%total, %0) : (!handle, tensor<f32>) -> ()
    return
  }
}

// -----

// A callee that two tensors share keeps only the written one mutable. Others may write an exported tensor.
// CHECK: <{sym_name = "read"
// CHECK-NEXT: <{is_mutable, sym_name = "handed_on"
// CHECK-NEXT: <{is_mutable, sym_name = "exported"
!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "read", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "handed_on", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "exported", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> {tf_saved_model.exported_names = ["v"]} : () -> ()
  func.func @serve(%read: !handle {tf_saved_model.bound_input = @read}, %handed_on: !handle {tf_saved_model.bound_input = @handed_on}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.StatefulPartitionedCall"(%read) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
    %1 = "tf.StatefulPartitionedCall"(%handed_on) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
    "tf.Custom"(%handed_on) : (!handle) -> ()
    return
  }
  func.func private @get(%h: !handle) -> (tensor<f32>) {
    %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
    return %r : tensor<f32>
  }
}
