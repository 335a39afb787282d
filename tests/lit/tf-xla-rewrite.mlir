// RUN: tfcall-opt %s --split-input-file --tf-xla-rewrite -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-xla-rewrite.mlir

// CHECK: "tf.XlaLaunch"(%arg1, %arg0) <{function = @store, operandSegmentSizes = array<i32: 0, 1, 1>}>
// CHECK: func.func private @store(%arg0: tensor<f32>, %arg1: tensor<!tf_type.resource<tensor<f32>>>)
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf_device.cluster_func"(%v, %x) <{func = @store}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
func.func private @store(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) {
  "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}
