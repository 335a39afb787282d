// RUN: tfcall-opt %s --split-input-file --tfrt-sink-in-invariant-ops | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK: "tf.StatefulPartitionedCall"(%0)
// CHECK: func.func private @read(%arg0: tensor<!tf_type.resource<tensor<f32>>>)
// CHECK-NEXT: %0 = "tf.VarHandleOp"() <{container = "", shared_name = "v"}>
// CHECK-NEXT: "tf.ReadVariableOp"(%0)
func.func @main() -> tensor<f32> {
  %v = "tf.VarHandleOp"() <{container = "", shared_name = "v"}> : () -> tensor<!tf_type.resource<tensor<f32>>>
  %0 = "tf.StatefulPartitionedCall"(%v) <{config = "", config_proto = "", executor_type = "", f = @read}> : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @read(%v: tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32> {
  %0 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func private @batch
// CHECK-NEXT: dense<true>
// CHECK-NEXT: "tf.If"(%cst, %arg0, %arg2)
// CHECK-LABEL: func.func private @branch
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<2.000000e+00>
// CHECK-NEXT: %0 = "tf.Cast"(%cst) {{.*}} -> tensor<*xf32>
// CHECK-NEXT: "tf.Use"(%arg0, %cst)
// CHECK-NEXT: return %0
func.func @nested() -> tensor<*xf32> {
  %rows = "tf.Const"() <{value = dense<1.0> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %p = "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %c = "tf.Const"() <{value = dense<2.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = "tf.BatchFunction"(%rows, %p, %c) <{batch_timeout_micros = 1, f = @batch, max_batch_size = 4, num_batch_threads = 1, operandSegmentSizes = array<i32: 1, 2>}> : (tensor<1x2xf32>, tensor<i1>, tensor<1xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @batch(%rows: tensor<*xf32>, %p: tensor<i1>, %c: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.If"(%p, %rows, %c) <{else_branch = @branch, is_stateless = false, then_branch = @branch}> : (tensor<i1>, tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @branch(%rows: tensor<*xf32>, %c: tensor<*xf32>) -> tensor<*xf32> {
  "tf.Use"(%rows, %c) : (tensor<*xf32>, tensor<*xf32>) -> ()
  return %c : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @public
// CHECK-NEXT: "tf.Use"(%arg0)
// CHECK-LABEL: func.func private @twice
// CHECK-NEXT: "tf.Use"(%arg0)
// CHECK-LABEL: func.func private @once
// CHECK-NEXT: %0 = "tf.HashTableV2"() {{.*}} shared_name = "words"
// CHECK-NEXT: "tf.Use"(%0, %arg1, %arg2)
func.func @skipped(%v: tensor<!tf_type.resource<tensor<f32>>>) {
  %c = "tf.Const"() <{value = dense<2.0> : tensor<f32>}> : () -> tensor<f32>
  %named = "tf.HashTableV2"() <{key_dtype = i64, shared_name = "words", value_dtype = i64}> : () -> tensor<!tf_type.resource>
  %nameless = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64}> : () -> tensor<!tf_type.resource>
  %read = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  "tf.StatefulPartitionedCall"(%c) <{config = "", config_proto = "", executor_type = "", f = @public}> : (tensor<f32>) -> ()
  "tf.StatefulPartitionedCall"(%c) <{config = "", config_proto = "", executor_type = "", f = @twice}> : (tensor<f32>) -> ()
  "tf.StatefulPartitionedCall"(%c) <{config = "", config_proto = "", executor_type = "", f = @twice}> : (tensor<f32>) -> ()
  "tf.StatefulPartitionedCall"(%named, %nameless, %read) <{config = "", config_proto = "", executor_type = "", f = @once}> : (tensor<!tf_type.resource>, tensor<!tf_type.resource>, tensor<f32>) -> ()
  return
}
func.func @public(%c: tensor<f32>) {
  "tf.Use"(%c) : (tensor<f32>) -> ()
  return
}
func.func private @twice(%c: tensor<f32>) {
  "tf.Use"(%c) : (tensor<f32>) -> ()
  return
}
func.func private @once(%named: tensor<!tf_type.resource>, %nameless: tensor<!tf_type.resource>, %read: tensor<f32>) {
  "tf.Use"(%named, %nameless, %read) : (tensor<!tf_type.resource>, tensor<!tf_type.resource>, tensor<f32>) -> ()
  return
}
