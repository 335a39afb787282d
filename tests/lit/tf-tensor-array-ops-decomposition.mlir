// RUN: tfcall-opt %s --split-input-file --tf-tensor-array-ops-decomposition --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @main
// CHECK: %[[ARRAY:.*]] = "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<4xf32>>>
// CHECK: %[[NEW:.*]] = "tf.XlaDynamicUpdateSlice"
// CHECK-NEXT: "tf.AssignVariableOp"(%[[ARRAY]], %[[NEW]])
func.func @main(%i: tensor<i32>, %x: tensor<f32>) {
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %array, %flow = "tf.TensorArrayV3"(%four) {dtype = f32} : (tensor<i32>) -> (tensor<2x!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%array, %i, %x, %flow) : (tensor<2x!tf_type.resource>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

// A gradient that is first asked for in a region is made outside it, and a write to it adds.
// CHECK-LABEL: @main
// CHECK: "tf.MlirLocalVarOp"
// CHECK: %[[GRADIENT:.*]] = "tf.MlirLocalVarOp"
// CHECK: "tf.CaseRegion"
// CHECK: "tf.ReadVariableOp"(%[[GRADIENT]])
// CHECK: "tf.AddV2"
!array = tensor<2x!tf_type.resource>
func.func @main(%i: tensor<i32>, %x: tensor<f32>) {
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %array, %flow = "tf.TensorArrayV3"(%four) {dtype = f32, element_shape = #tf_type.shape<>} : (tensor<i32>) -> (!array, tensor<f32>)
  "tf.CaseRegion"(%i) ({
    %g:2 = "tf.TensorArrayGradV3"(%array, %flow) {source = "loss"} : (!array, tensor<f32>) -> (!array, tensor<f32>)
    %0 = "tf.TensorArrayWriteV3"(%g#0, %i, %x, %g#1) : (!array, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i32>) -> ()
  return
}

// -----

!array = tensor<2x!tf_type.resource>
func.func @main(%i: tensor<i32>, %x: tensor<2x3xf32>, %y: tensor<3x2xf32>) {
  %four = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %array, %flow = "tf.TensorArrayV3"(%four) {dtype = f32} : (tensor<i32>) -> (!array, tensor<f32>)
  %0 = "tf.TensorArrayWriteV3"(%array, %i, %x, %flow) : (!array, tensor<i32>, tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
  // expected-error @below {{does not fit among the rows of a tensor<4x2x3xf32>}}
  %1 = "tf.TensorArrayWriteV3"(%array, %four, %y, %0) : (!array, tensor<i32>, tensor<3x2xf32>, tensor<f32>) -> tensor<f32>
  return
}
