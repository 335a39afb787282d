// RUN: tfcall-opt %s --split-input-file --tf-region-control-flow-to-functional -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-region-control-flow-to-functional.mlir

// CHECK: "tf.If"(%arg0, %arg1) <{else_branch = @tf.IfRegion_else, is_stateless = true, then_branch = @tf.IfRegion_then}>
func.func @main(%flag: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.IfRegion"(%flag) <{is_stateless = true}> ({
    %1 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%1) : (tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<f32>) -> ()
  }) : (tensor<i1>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK: "tf.While"(%arg0) <{body = @body, cond = @condition
func.func @only_calls(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.WhileRegion"(%x) <{is_stateless = false}> ({
  ^bb0(%y: tensor<f32>):
    %1 = func.call @condition(%y) : (tensor<f32>) -> tensor<i1>
    "tf.Yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%y: tensor<f32>):
    %1 = func.call @body(%y) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%1) : (tensor<f32>) -> ()
  }) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @condition(tensor<f32>) -> tensor<i1>
func.func private @body(tensor<f32>) -> tensor<f32>
