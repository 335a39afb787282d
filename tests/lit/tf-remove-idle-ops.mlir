// RUN: tfcall-opt --split-input-file --tf-remove-idle-ops %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %0 = "tf.Sin"(%arg0)
// CHECK-NEXT: return %0
func.func @main(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %shape = "tf.Const"() <{value = dense<[-1, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = "tf.StopGradient"(%x) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %1 = "tf.Reshape"(%0, %shape) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  %2 = "tf.Sin"(%1) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  "tf.NoOp"() : () -> ()
  %3 = "tf.Identity"(%2) : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return %3 : tensor<?x4xf32>
}

// -----

// Two unknown sizes may be swapped or regrouped.
// CHECK-LABEL: @unsure_reshape
// CHECK-NEXT: tf.Reshape
func.func @unsure_reshape(%x: tensor<?x?xf32>, %shape: tensor<2xi32>) -> tensor<?x?xf32> {
  %0 = "tf.Reshape"(%x, %shape) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @transposes
// CHECK-NEXT: dense<[2, 1, 0]>
// CHECK-NEXT: %0 = "tf.Transpose"(%arg0, %cst)
// CHECK-NEXT: return %0
func.func @transposes(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %p = "tf.Const"() <{value = dense<[1, 2, 0]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %q = "tf.Const"() <{value = dense<[1, 0, 2]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %0 = "tf.Transpose"(%x, %p) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<3x4x2xf32>
  %1 = "tf.Transpose"(%0, %q) : (tensor<3x4x2xf32>, tensor<3xi32>) -> tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}

// -----

// Only the trip through the wider type changes nothing.
// CHECK-LABEL: @casts
// CHECK-NEXT: %0 = "tf.Cast"(%arg1) {{.*}} -> tensor<4xi32>
// CHECK-NEXT: %1 = "tf.Cast"(%0)
// CHECK-NEXT: return %arg0, %1
func.func @casts(%x: tensor<4xi32>, %y: tensor<4xi64>) -> (tensor<4xi32>, tensor<4xi64>) {
  %0 = "tf.Cast"(%x) : (tensor<4xi32>) -> tensor<4xi64>
  %1 = "tf.Cast"(%0) : (tensor<4xi64>) -> tensor<4xi32>
  %2 = "tf.Cast"(%y) : (tensor<4xi64>) -> tensor<4xi32>
  %3 = "tf.Cast"(%2) : (tensor<4xi32>) -> tensor<4xi64>
  return %1, %3 : tensor<4xi32>, tensor<4xi64>
}

// -----

// CHECK-LABEL: @checks
// CHECK-NEXT: "tf.Assert"(%arg1, %arg0)
// CHECK-NEXT: "tf.EnsureShape"(%arg0) <{shape = #tf_type.shape<2x4>}>
// CHECK-NEXT: "tf.CheckNumerics"
func.func @checks(%x: tensor<?x4xf32>, %ok: tensor<i1>) -> tensor<2x4xf32> {
  %true = "tf.Const"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
  "tf.Assert"(%true, %x) : (tensor<i1>, tensor<?x4xf32>) -> ()
  "tf.Assert"(%ok, %x) : (tensor<i1>, tensor<?x4xf32>) -> ()
  %0 = "tf.EnsureShape"(%x) <{shape = #tf_type.shape<?x4>}> : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %1 = "tf.EnsureShape"(%0) <{shape = #tf_type.shape<2x4>}> : (tensor<?x4xf32>) -> tensor<2x4xf32>
  %2 = "tf.CheckNumerics"(%1) <{message = "x"}> : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %2 : tensor<2x4xf32>
}

// -----

// Ones may widen a tensor of unknown size, and zeros do not hide a NaN.
// CHECK-LABEL: @factors
// CHECK: %0 = "tf.Mul"(%arg1,
// CHECK-NEXT: %1 = "tf.Mul"(%arg0,
// CHECK-NEXT: return %arg0, %0, %1
func.func @factors(%x: tensor<?x4xf32>, %y: tensor<?xf32>) -> (tensor<?x4xf32>, tensor<4xf32>, tensor<?x4xf32>) {
  %ones = "tf.Const"() <{value = dense<1.0> : tensor<4xf32>}> : () -> tensor<4xf32>
  %zeros = "tf.Const"() <{value = dense<0.0> : tensor<4xf32>}> : () -> tensor<4xf32>
  %0 = "tf.Mul"(%x, %ones) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %1 = "tf.Mul"(%y, %ones) : (tensor<?xf32>, tensor<4xf32>) -> tensor<4xf32>
  %2 = "tf.Mul"(%x, %zeros) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  return %0, %1, %2 : tensor<?x4xf32>, tensor<4xf32>, tensor<?x4xf32>
}

// -----

// The identity of a reference reads it, and a default can be overridden by a feed.
// CHECK-LABEL: @stay
// CHECK-NEXT: tf.Identity
// CHECK-NEXT: tf.PlaceholderWithDefault
func.func @stay(%v: tensor<!tf_type.f32ref>) -> tensor<f32> {
  %0 = "tf.Identity"(%v) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  %1 = "tf.PlaceholderWithDefault"(%0) : (tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// -----

// A named table is one table, and a placement hint makes no other op. Each list stays a list of its own.
// CHECK-LABEL: @twins
// CHECK: "tf.Use"(%0, %0, %1, %2, %3, %3, %4, %5)
func.func @twins(%n: tensor<i32>) {
  %0 = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64, shared_name = "words"}> : () -> tensor<!tf_type.resource>
  %1 = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64, shared_name = "words"}> : () -> tensor<!tf_type.resource>
  %2 = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64}> : () -> tensor<!tf_type.resource>
  %3 = "tf.HashTableV2"() <{key_dtype = i64, value_dtype = i64}> : () -> tensor<!tf_type.resource>
  %4 = "tf.Square"(%n) : (tensor<i32>) -> tensor<i32>
  %5 = "tf.Square"(%n) {_class = ["loc:@n"]} : (tensor<i32>) -> tensor<i32>
  %6 = "tf.TensorListReserve"(%n, %n) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %7 = "tf.TensorListReserve"(%n, %n) : (tensor<i32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  "tf.Use"(%0, %1, %2, %3, %4, %5, %6, %7) : (tensor<!tf_type.resource>, tensor<!tf_type.resource>, tensor<!tf_type.resource>, tensor<!tf_type.resource>, tensor<i32>, tensor<i32>, tensor<!tf_type.variant<tensor<*xf32>>>, tensor<!tf_type.variant<tensor<*xf32>>>) -> ()
  return
}
