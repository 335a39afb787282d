// RUN: tfcall-opt --split-input-file --tf-fold-scales --canonicalize %s | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: dense<{{\[\[}}2.000000e+00, 2.000000e+01], [6.000000e+00, 4.000000e+01]]>
// CHECK: %0 = "tf.MatMul"(%arg0,
// CHECK-NEXT: return %0
func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = "tf.Const"() <{value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %scale = "tf.Const"() <{value = dense<[2.0, 10.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %1 = "tf.Mul"(%0, %scale) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}
