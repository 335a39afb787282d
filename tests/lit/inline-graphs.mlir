// RUN: tfcall-opt %s --inline | FileCheck %s
// RUN: tfcall-opt %s --inline=lift-graphs=false | FileCheck %s --check-prefix=KEPT

// CHECK-LABEL: func.func @main
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: "tf.ReadVariableOp"
// CHECK-NEXT: f = @v1_branch
// KEPT: f = @write_then_read
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>, %flag: tensor<i1>) -> tensor<f32> {
  %0 = "tf.LegacyCall"(%v, %x) <{f = @write_then_read}> : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> tensor<f32>
  %1 = "tf.LegacyCall"(%0, %flag) <{f = @v1_branch}> : (tensor<f32>, tensor<i1>) -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @write_then_read(%v: tensor<!tf_type.resource<tensor<f32>>>, %x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %written = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    %value, %read = tf_executor.island(%written) wraps "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    tf_executor.fetch %value : tensor<f32>
  }
  return %0 : tensor<f32>
}
func.func private @v1_branch(%x: tensor<f32>, %flag: tensor<i1>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:3 = tf_executor.Switch %x, %flag : tensor<f32>
    %2:3 = tf_executor.Merge %1#0, %1#1 : tensor<f32>
    tf_executor.fetch %2#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
