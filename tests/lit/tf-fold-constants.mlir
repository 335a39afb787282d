// RUN: tfcall-opt %s --split-input-file --tf-fold-constants | FileCheck %s

// The scale of a batch normalization is computed once, here.
// CHECK-LABEL: func.func @scale
// CHECK-NEXT: %[[SCALE:.*]] = "tf.Const"() <{value = dense<[1.500000e+00, 1.250000e+00]> : tensor<2xf32>}>
// CHECK-NEXT: "tf.Mul"(%arg0, %[[SCALE]])
// CHECK-NEXT: return
func.func @scale(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %gamma = "tf.Const"() <{value = dense<[3.0, 5.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %variance = "tf.Const"() <{value = dense<[4.0, 16.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = "tf.Rsqrt"(%variance) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.Mul"(%0, %gamma) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "tf.Mul"(%x, %1) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %2 : tensor<?x2xf32>
}

// -----

// The value is static, and the result keeps the type that its users know.
// CHECK-LABEL: func.func @unranked
// CHECK-NEXT: dense<[3, 2]> : tensor<2xi32>}> : () -> tensor<?xi32>
// CHECK-NEXT: return
func.func @unranked() -> tensor<?xi32> {
  %c = "tf.Const"() <{value = dense<1.0> : tensor<2x3xf32>}> : () -> tensor<2x3xf32>
  %order = "tf.Const"() <{value = dense<[1, 0]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %0 = "tf.Transpose"(%c, %order) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<*xf32>
  %1 = "tf.Shape"(%0) : (tensor<*xf32>) -> tensor<?xi32>
  return %1 : tensor<?xi32>
}

// -----

// A static type is enough for these.
// CHECK-LABEL: func.func @only_the_shape
// CHECK-DAG: dense<[2, 3]> : tensor<2xi64>
// CHECK-DAG: dense<1.000000e+00> : tensor<2x3xf32>
// CHECK: "tf.OnesLike"(%arg1)
// CHECK-NEXT: return
func.func @only_the_shape(%x: tensor<2x3xf32>, %y: tensor<?xf32>) -> (tensor<2xi64>, tensor<2x3xf32>, tensor<?xf32>) {
  %0 = "tf.Shape"(%x) : (tensor<2x3xf32>) -> tensor<2xi64>
  %1 = "tf.OnesLike"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = "tf.OnesLike"(%y) : (tensor<?xf32>) -> tensor<?xf32>
  return %0, %1, %2 : tensor<2xi64>, tensor<2x3xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @left_alone
// CHECK: "tf.Identity"
// CHECK-NEXT: "tf.CheckNumerics"
// CHECK-NEXT: "tf.RandomUniform"
// CHECK-NEXT: "tf.StatelessRandomUniform"
// CHECK-NEXT: "tf.Neg"
func.func @left_alone() -> (tensor<2xf32>, tensor<2xf32>, tensor<1x2xf32>, tensor<1x2xf32>, tensor<2xf32>) {
  %c = "tf.Const"() <{value = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %n = "tf.Const"() <{value = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %elided = "tf.Const"() <{value = dense_resource<__elided__> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = "tf.Identity"(%c) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.CheckNumerics"(%c) <{message = ""}> : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "tf.RandomUniform"(%n) <{seed = 1 : i64, seed2 = 2 : i64}> : (tensor<2xi32>) -> tensor<1x2xf32>
  %3 = "tf.StatelessRandomUniform"(%n, %n) : (tensor<2xi32>, tensor<2xi32>) -> tensor<1x2xf32>
  %4 = "tf.Neg"(%elided) : (tensor<2xf32>) -> tensor<2xf32>
  return %0, %1, %2, %3, %4 : tensor<2xf32>, tensor<2xf32>, tensor<1x2xf32>, tensor<1x2xf32>, tensor<2xf32>
}
