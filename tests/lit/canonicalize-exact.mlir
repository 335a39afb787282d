// RUN: tfcall-opt %s --split-input-file --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @division
// CHECK: "tf.RealDiv"
func.func @division(%x: tensor<f32>) -> tensor<f32> {
  %scale = "tf.Const"() <{value = dense<255.0> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.RealDiv"(%x, %scale) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -0.0 + 0.0 is 0.0.
// CHECK-LABEL: func.func @adding_zero
// CHECK: "tf.AddV2"
func.func @adding_zero(%x: tensor<f32>) -> tensor<f32> {
  %zero = "tf.Const"() <{value = dense<0.0> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.AddV2"(%x, %zero) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: func.func @division_by_zero
// CHECK: "tf.FloorDiv"
func.func @division_by_zero() -> tensor<i32> {
  %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %0 = "tf.FloorDiv"(%zero, %zero) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func.func @elided
// CHECK: return %cst, %cst_0
func.func @elided() -> (tensor<64xf32>, tensor<64xf32>) {
  %0 = "tf.Const"() <{value = dense_resource<__elided__> : tensor<64xf32>}> : () -> tensor<64xf32>
  %1 = "tf.Const"() <{value = dense_resource<__elided__> : tensor<64xf32>}> : () -> tensor<64xf32>
  return %0, %1 : tensor<64xf32>, tensor<64xf32>
}
