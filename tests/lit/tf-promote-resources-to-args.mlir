// RUN: tfcall-opt %s --split-input-file --tf-promote-resources-to-args --verify-diagnostics | FileCheck %s

// CHECK: @main(%arg0: tensor<f32>, %arg1: tensor<f32> {tf.aliasing_output = 0 : i64, tf.resource_name = "sum"}) -> tensor<f32>
// CHECK-NEXT: %0 = "tf.AddV2"(%arg1, %arg0)
// CHECK-NEXT: return %0
func.func @main(%x: tensor<f32>) {
  %sum = "tf.VarHandleOp"() {container = "", shared_name = "sum"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  "tf.AssignAddVariableOp"(%sum, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}

// -----

// CHECK: @step(%arg0: tensor<f32> {tf_saved_model.index_path = ["x"]}, %arg1: tensor<f32> {tf_saved_model.index_path = ["sum"]})
// CHECK-SAME: -> (tensor<f32> {tf_saved_model.index_path = ["sum_out"]})
!v = tensor<!tf_type.resource<tensor<f32>>>
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "sum", type = tensor<f32>, value = dense<0.0> : tensor<f32>} : () -> ()
  func.func @step(%x: tensor<f32> {tf_saved_model.index_path = ["x"]}, %sum: !v {tf_saved_model.bound_input = @sum})
      attributes {tf_saved_model.exported_names = ["step"]} {
    "tf.AssignAddVariableOp"(%sum, %x) : (!v, tensor<f32>) -> ()
    return
  }
}

// -----

!v = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: tensor<f32>) {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !v
  "tf.AssignVariableOp"(%v, %x) : (!v, tensor<f32>) -> ()
  %0 = "tf.LegacyCall"() {f = @by_name} : () -> tensor<f32>
  return
}
func.func private @by_name() -> tensor<f32> {
  // expected-error @below {{names a variable that is promoted elsewhere}}
  %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !v
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

!v = tensor<!tf_type.resource<tensor<i1>>>
func.func @main(%v: !v, %p: tensor<i1>) {
  // expected-error @below {{writes a variable in its condition}}
  "tf.WhileRegion"() ({
    "tf.AssignVariableOp"(%v, %p) : (!v, tensor<i1>) -> ()
    "tf.Yield"(%p) : (tensor<i1>) -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : () -> ()
  return
}
