// RUN: tfcall-opt %s --split-input-file --tf-functional-control-flow-to-regions -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-functional-control-flow-to-regions.mlir

// CHECK: "tf.IfRegion"(%arg0)
// CHECK-NEXT: func.call @then(%arg1)
// CHECK: func.call @else(%arg1)
func.func @main(%flag: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.If"(%flag, %x) <{else_branch = @else, is_stateless = true, then_branch = @then}> : (tensor<i1>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @then(tensor<f32>) -> tensor<f32>
func.func private @else(tensor<f32>) -> tensor<f32>

// -----

// CHECK: "tf.WhileRegion"(%arg0)
// CHECK: func.call @condition(%arg1)
// CHECK: func.call @body(%arg1)
func.func @loop(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.While"(%x) <{body = @body, cond = @condition, is_stateless = false}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @condition(tensor<f32>) -> tensor<i1>
func.func private @body(tensor<f32>) -> tensor<f32>
