// RUN: tfcall-opt %s --split-input-file --tf-optimize | FileCheck %s

// CHECK-DAG: %[[FILTER:.*]] = "tf.Const"() <{value = dense<{{\[+}}3.000000e+00, 8.000000e+00]
// CHECK-DAG: %[[BIAS:.*]] = "tf.Const"() <{value = dense<[1.500000e+01, 2.400000e+01]>
// CHECK: %[[SUM:.*]] = "tf.Conv2D"(%arg0, %[[FILTER]])
// CHECK-NEXT: "tf.AddV2"(%[[SUM]], %[[BIAS]])
// CHECK-NEXT: return
func.func @scaled(%x: tensor<1x8x8x1xf32>) -> tensor<1x8x8x2xf32> {
  %filter = arith.constant dense<[[[[1.0, 2.0]]]]> : tensor<1x1x1x2xf32>
  %scale = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %bias = arith.constant dense<[5.0, 6.0]> : tensor<2xf32>
  %0 = "tf.Conv2D"(%x, %filter) <{padding = "SAME", strides = [1, 1, 1, 1]}> : (tensor<1x8x8x1xf32>, tensor<1x1x1x2xf32>) -> tensor<1x8x8x2xf32>
  %1 = "tf.BiasAdd"(%0, %bias) : (tensor<1x8x8x2xf32>, tensor<2xf32>) -> tensor<1x8x8x2xf32>
  %2 = "tf.Mul"(%1, %scale) : (tensor<1x8x8x2xf32>, tensor<2xf32>) -> tensor<1x8x8x2xf32>
  return %2 : tensor<1x8x8x2xf32>
}

// -----

// With the channels first, this scale runs along the width.
// CHECK-LABEL: func.func @along_the_width
// CHECK: %[[SUM:.*]] = "tf.Conv2D"
// CHECK-NEXT: "tf.Mul"(%[[SUM]],
func.func @along_the_width(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %filter = arith.constant dense<[[[[1.0, 2.0]]]]> : tensor<1x1x1x2xf32>
  %scale = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %0 = "tf.Conv2D"(%x, %filter) <{data_format = "NCHW", padding = "SAME", strides = [1, 1, 1, 1]}> : (tensor<1x1x2x2xf32>, tensor<1x1x1x2xf32>) -> tensor<1x2x2x2xf32>
  %1 = "tf.Mul"(%0, %scale) : (tensor<1x2x2x2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
  return %1 : tensor<1x2x2x2xf32>
}
