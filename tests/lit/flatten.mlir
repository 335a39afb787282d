// RUN: tfcall-opt %s --split-input-file --flatten | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --flatten -o %t
// RUN: tfcall-opt %t --split-input-file --flatten | diff - %t

// CHECK-LABEL: func.func @main
// CHECK-NEXT: "tf.Sin"(%arg0) {device = "/device:GPU:0"}
// CHECK-NEXT: return
// CHECK-NOT: func.func private
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:2 = tf_executor.island wraps "tf_device.launch_func"(%x) <{device = "/device:GPU:0", func = @wave}> : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %1#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @v1_graph
// CHECK: tf_executor.Switch
// CHECK-NEXT: tf_executor.island
// CHECK-NEXT: "tf.Cos"
func.func @v1_graph(%x: tensor<f32>, %flag: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:3 = tf_executor.Switch %x, %flag : tensor<f32>
    %2:2 = tf_executor.island wraps "tf.LegacyCall"(%1#1) <{f = @cosine}> : (tensor<f32>) -> tensor<f32>
    %3:3 = tf_executor.Merge %1#0, %2#0 : tensor<f32>
    tf_executor.fetch %3#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
func.func private @cosine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
