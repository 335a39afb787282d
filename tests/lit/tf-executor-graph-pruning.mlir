// RUN: tfcall-opt %s --split-input-file --tf-executor-graph-pruning -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/tf-executor-graph-pruning.mlir
// RUN: tfcall-opt %s --tf-executor-graph-pruning=ops-to-preserve=tf.Cos | FileCheck %s --check-prefix=KEPT

// CHECK: tf_executor.graph
// CHECK-NEXT: "tf.Sin"
// CHECK-NEXT: tf_executor.fetch
// KEPT: "tf.Cos"
func.func @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:2 = tf_executor.island wraps "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    %2:2 = tf_executor.island wraps "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %1#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
