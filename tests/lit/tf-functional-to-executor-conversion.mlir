// RUN: tfcall-opt %s --split-input-file --tf-functional-to-executor-conversion -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-functional-to-executor-conversion.mlir

// CHECK: tf_executor.graph
// CHECK-NEXT: tf_executor.island {
// CHECK-NEXT: "tf.Sin"
// CHECK-NEXT: "tf.Cos"
// CHECK-NEXT: tf_executor.yield
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Cos"(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}
