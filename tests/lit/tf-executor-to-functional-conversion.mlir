// RUN: tfcall-opt %s --split-input-file --tf-executor-to-functional-conversion -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-executor-to-functional-conversion.mlir

// CHECK: func.func @main
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: "tf.ReadVariableOp"
// CHECK-NEXT: return
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %written = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %1:2 = tf_executor.island(%written) wraps "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    tf_executor.fetch %1#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
