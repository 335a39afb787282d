// RUN: tfcall-opt %s --split-input-file --verify-diagnostics --tf-saved-model-freeze-global-tensors | FileCheck %s
// RUN: not tfcall-opt %s --split-input-file --tf-saved-model-freeze-global-tensors=allow-mutable-tensors 2>&1 | FileCheck %s --check-prefix=ALLOWED
// ALLOWED-NOT: is mutable;

// CHECK-NOT: global_tensor
// CHECK: func.func @serve()
// CHECK-NEXT: "tf.StatefulPartitionedCall"()
// CHECK: func.func private @get()
// CHECK-NEXT: "tf.Const"() <{value = dense<1.000000e+00>
!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() <{sym_name = "weight", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  func.func @serve(%weight: !handle {tf_saved_model.bound_input = @weight}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.StatefulPartitionedCall"(%weight) <{config = "", config_proto = "", executor_type = "", f = @get}> : (!handle) -> tensor<f32>
    return
  }
  func.func private @get(%h: !handle) -> (tensor<f32>) {
    %r = "tf.ReadVariableOp"(%h) : (!handle) -> tensor<f32>
    return %r : tensor<f32>
  }
}

// -----

!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  // expected-error @below {{is mutable}}
  "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "weight", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  func.func @serve(%weight: !handle {tf_saved_model.bound_input = @weight}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.ReadVariableOp"(%weight) : (!handle) -> tensor<f32>
    return
  }
}

// -----

!handle = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  // expected-error @below {{cannot be frozen: tf.AssignVariableOp writes it}}
  "tf_saved_model.global_tensor"() <{sym_name = "weight", type = tensor<f32>, value = dense<1.0> : tensor<f32>}> : () -> ()
  func.func @serve(%weight: !handle {tf_saved_model.bound_input = @weight}) attributes {tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.ReadVariableOp"(%weight) : (!handle) -> tensor<f32>
    "tf.AssignVariableOp"(%weight, %0) : (!handle, tensor<f32>) -> ()
    return
  }
}
