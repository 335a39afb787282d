// RUN: tfcall-opt %s --split-input-file --flatten | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --inline --cse --canonicalize | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --flatten --explain 2>&1 | FileCheck %s --check-prefix=WHY

// A folded op, and a callee that ignores its argument, stay on their side of the Switch.
// CHECK-LABEL: func.func @branch
// CHECK: %[[NO:.*]], %[[YES:.*]], %{{.*}} = tf_executor.Switch
// CHECK-DAG: %[[ON_NO:control[_0-9]*]] = tf_executor.island wraps "tf.Identity"(%[[NO]])
// CHECK-DAG: %[[ON_YES:control[_0-9]*]] = tf_executor.island wraps "tf.Identity"(%[[YES]])
// CHECK: tf_executor.island(%[[ON_NO]]) wraps "tf.Const"() <{value = dense<3>
// CHECK: tf_executor.island(%[[ON_YES]]) {
// CHECK-NEXT: tf_executor.yield %arg2
// WHY: remark: the graph of @branch stays a graph: tf_executor.Switch is v1 control flow
func.func @branch(%x: tensor<3xf32>, %p: tensor<i1>, %k: tensor<i32>) -> tensor<i32> {
  %r = tf_executor.graph {
    %no, %yes, %c = tf_executor.Switch %x, %p : tensor<3xf32>
    %size:2 = tf_executor.island wraps "tf.Size"(%no) : (tensor<3xf32>) -> tensor<i32>
    %call:2 = tf_executor.island wraps "tf.LegacyCall"(%yes, %k) {f = @second} : (tensor<3xf32>, tensor<i32>) -> tensor<i32>
    %merged:3 = tf_executor.Merge %size#0, %call#0 : tensor<i32>
    tf_executor.fetch %merged#0 : tensor<i32>
  }
  return %r : tensor<i32>
}
func.func private @second(%x: tensor<3xf32>, %k: tensor<i32>) -> tensor<i32> {
  return %k : tensor<i32>
}

// -----

// The callee's constant has no input that would bring it into the loop's frame.
// CHECK-LABEL: func.func @frame
// CHECK: %[[INSIDE:control[_0-9]*]] = tf_executor.island wraps "tf.Sin"
// CHECK-NEXT: tf_executor.island(%[[INSIDE]]) {
// CHECK-NEXT: "tf.Const"
func.func @frame(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %entered:2 = tf_executor.Enter %x frame "loop" : tensor<f32>
    %sine:2 = tf_executor.island wraps "tf.Sin"(%entered#0) : (tensor<f32>) -> tensor<f32>
    %call:2 = tf_executor.island wraps "tf.LegacyCall"(%sine#0) {f = @add_two} : (tensor<f32>) -> tensor<f32>
    %left:2 = tf_executor.Exit %call#0 : tensor<f32>
    tf_executor.fetch %left#0 : tensor<f32>
  }
  return %r : tensor<f32>
}
func.func private @add_two(%x: tensor<f32>) -> tensor<f32> {
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %sum = "tf.AddV2"(%x, %two) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %sum : tensor<f32>
}
