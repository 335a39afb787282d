// RUN: tfcall-opt %s --tf-executor-graph-pruning | FileCheck %s

// Only an op that the dialect says must execute outlives its fetch. Other effects do not count.
// CHECK: tf_executor.graph
// CHECK-NEXT: "tf.CheckNumerics"
// CHECK-NEXT: tf_executor.fetch
func.func @unfetched(%x: tensor<f32>, %state: tensor<!tf_type.resource>, %algorithm: tensor<i64>, %shape: tensor<1xi32>) {
  tf_executor.graph {
    %0:2 = tf_executor.island wraps "tf.CheckNumerics"(%x) {message = ""} : (tensor<f32>) -> tensor<f32>
    %1:2 = tf_executor.island wraps "tf.StatefulUniform"(%state, %algorithm, %shape) : (tensor<!tf_type.resource>, tensor<i64>, tensor<1xi32>) -> tensor<?xf32>
    tf_executor.fetch
  }
  return
}
