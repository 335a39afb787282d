// RUN: tfcall-opt %s --split-input-file --tf-executor-island-coarsening | FileCheck %s

// CHECK: %[[OUT:.*]]:2, %[[DONE:.*]] = tf_executor.island {
// CHECK-NEXT: %[[SINE:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT: "tf.PrintSomething"(%[[SINE]])
// CHECK-NEXT: %[[COSINE:.*]] = "tf.Cos"(%[[SINE]])
// CHECK-NEXT: tf_executor.yield %[[SINE]], %[[COSINE]]
// CHECK: tf_executor.island wraps "tf.NeverFetched"(%[[OUT]]#0)
// CHECK-NEXT: tf_executor.fetch %[[OUT]]#1, %[[DONE]] :
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %a, %c0 = tf_executor.island wraps "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    %c1 = tf_executor.island wraps "tf.NeverFetched"(%a) : (tensor<f32>) -> ()
    %c2 = tf_executor.island wraps "tf.PrintSomething"(%a) : (tensor<f32>) -> ()
    %b, %c3 = tf_executor.island(%c2) wraps "tf.Cos"(%a) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %b, %c2, %c3 : tensor<f32>, !tf_executor.control, !tf_executor.control
  }
  return %0 : tensor<f32>
}

// -----

// In one island, the sine would be dead whenever the product is.
// CHECK-LABEL: func.func @switched
// CHECK: tf_executor.island wraps "tf.Sin"
// CHECK: tf_executor.island wraps "tf.Mul"
func.func @switched(%x: tensor<f32>, %p: tensor<i1>) -> (tensor<f32>, tensor<f32>) {
  %0:2 = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : tensor<f32>
    %a, %c1 = tf_executor.island wraps "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    %b, %c2 = tf_executor.island wraps "tf.Mul"(%a, %yes) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %either, %index, %c3 = tf_executor.Merge %no, %b : tensor<f32>
    tf_executor.fetch %a, %either : tensor<f32>, tensor<f32>
  }
  return %0#0, %0#1 : tensor<f32>, tensor<f32>
}
