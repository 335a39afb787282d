// RUN: tfcall-opt --flatten --explain %s 2>&1 | FileCheck %s --check-prefix=FLAT
// RUN: tfcall-opt --simplify --explain %s 2>&1 | FileCheck %s

// FLAT: stays a graph
// CHECK-NOT: stays a graph
// CHECK: return %arg0
// CHECK-NOT: stays a graph
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %yes, %0 = tf_executor.island wraps "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
    %false, %true, %1 = tf_executor.Switch %x, %yes : tensor<f32>
    %merged, %index, %2 = tf_executor.Merge %false, %true : tensor<f32>
    tf_executor.fetch %merged : tensor<f32>
  }
  return %0 : tensor<f32>
}
