// RUN: tfcall-opt --split-input-file --tf-fold-shape-arithmetic --canonicalize %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: dense<[-1, 12]>
// CHECK-NEXT: tf.Reshape
// CHECK-NEXT: return
func.func @main(%x: tensor<?x3x4xf32>) -> tensor<?x12xf32> {
  %twelve = "tf.Const"() <{value = dense<12> : tensor<i32>}> : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<?x3x4xf32>) -> tensor<3xi32>
  %sizes:3 = "tf.Unpack"(%shape) : (tensor<3xi32>) -> (tensor<i32>, tensor<i32>, tensor<i32>)
  %flat = "tf.Pack"(%sizes#0, %twelve) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %0 = "tf.Reshape"(%x, %flat) : (tensor<?x3x4xf32>, tensor<2xi32>) -> tensor<?x12xf32>
  return %0 : tensor<?x12xf32>
}

// -----

// The sine has the shape of its operand, but the other argument need not.
// CHECK-LABEL: @equal_sizes
// CHECK-NEXT: %0 = "tf.Shape"(%arg0)
// CHECK-NEXT: %1 = "tf.Shape"(%arg1)
// CHECK-NEXT: return %0, %0, %1
func.func @equal_sizes(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>) -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %sine = "tf.Sin"(%x) : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %0 = "tf.Shape"(%x) : (tensor<?x?xf32>) -> tensor<2xi32>
  %1 = "tf.Shape"(%sine) : (tensor<?x?xf32>) -> tensor<2xi32>
  %2 = "tf.Shape"(%y) : (tensor<?x?xf32>) -> tensor<2xi32>
  return %0, %1, %2 : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}

// -----

// Without elements, -1 could stand for any size.
// CHECK-LABEL: @empty
// CHECK: tf.Pack
func.func @empty(%x: tensor<0xf32>, %n: tensor<i32>) -> tensor<?x0xf32> {
  %zero = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %shape = "tf.Pack"(%n, %zero) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %0 = "tf.Reshape"(%x, %shape) : (tensor<0xf32>, tensor<2xi32>) -> tensor<?x0xf32>
  return %0 : tensor<?x0xf32>
}

// -----

// CHECK-LABEL: @zeros
// CHECK-NEXT: %0 = "tf.Sin"
// CHECK-NEXT: "tf.ZerosLike"(%0)
func.func @zeros(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "tf.Sin"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = "tf.Cos"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = "tf.ZerosLike"(%1) : (tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}
