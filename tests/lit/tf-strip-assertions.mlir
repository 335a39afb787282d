// RUN: tfcall-opt %s --split-input-file --tf-strip-assertions | FileCheck %s

// An assertion goes with its condition, and a numeric check hands on its operand.
// CHECK-LABEL: func @checked
// CHECK-NEXT:    %[[Y:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT:    return %[[Y]]
func.func @checked(%x: tensor<f32>) -> tensor<f32> {
  %ok = "tf.IsFinite"(%x) : (tensor<f32>) -> tensor<i1>
  "tf.Assert"(%ok, %x) : (tensor<i1>, tensor<f32>) -> ()
  %y = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %z = "tf.CheckNumerics"(%y) {message = "y"} : (tensor<f32>) -> tensor<f32>
  return %z : tensor<f32>
}

// -----

// A branch that only asserts goes, and one that also prints stays.
// CHECK-LABEL: func @guarded
// CHECK-NEXT:    "tf.If"(%arg1)
// CHECK-NEXT:    return
// CHECK-NOT:   tf.Assert
// CHECK:       tf.PrintV2
func.func @guarded(%a: tensor<i1>, %b: tensor<i1>) {
  "tf.If"(%a, %a) {then_branch = @holds, else_branch = @fails, is_stateless = false} : (tensor<i1>, tensor<i1>) -> ()
  "tf.If"(%b) {then_branch = @quiet, else_branch = @loud, is_stateless = false} : (tensor<i1>) -> ()
  return
}
func.func private @holds(%ok: tensor<i1>) { return }
func.func private @fails(%ok: tensor<i1>) {
  "tf.Assert"(%ok, %ok) : (tensor<i1>, tensor<i1>) -> ()
  return
}
func.func private @quiet() { return }
func.func private @loud() {
  %no = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %text = "tf.Const"() {value = dense<"no"> : tensor<!tf_type.string>} : () -> tensor<!tf_type.string>
  "tf.PrintV2"(%text) : (tensor<!tf_type.string>) -> ()
  "tf.Assert"(%no, %text) : (tensor<i1>, tensor<!tf_type.string>) -> ()
  return
}

// -----

// So does the guard that TensorFlow 1 builds, for which the result waited.
// CHECK-LABEL: func @version_one
// CHECK-NEXT:    %[[Y:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT:    return %[[Y]]
func.func @version_one(%x: tensor<f32>, %other: tensor<f32>) -> tensor<f32> {
  %result = tf_executor.graph {
    %ok, %c0 = tf_executor.island wraps "tf.IsFinite"(%other) : (tensor<f32>) -> tensor<i1>
    %no, %yes, %c1 = tf_executor.Switch %ok, %ok : tensor<i1>
    %asserted = tf_executor.island wraps "tf.Assert"(%no, %no) : (tensor<i1>, tensor<i1>) -> ()
    %failed, %c2 = tf_executor.island(%asserted) wraps "tf.Identity"(%no) : (tensor<i1>) -> tensor<i1>
    %either, %which, %guarded = tf_executor.Merge %failed, %yes : tensor<i1>
    %y, %c3 = tf_executor.island(%guarded) wraps "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y : tensor<f32>
  }
  return %result : tensor<f32>
}
