// RUN: tfcall-opt %s --split-input-file --quant-quantize-weights --verify-diagnostics | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --quant-quantize-weights=min-num-elements-for-weights=10 | FileCheck %s --check-prefix=LARGE

// LARGE-NOT: xi8>
// CHECK-LABEL: @dense
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<{{\[}}[127, -64], [32, 0]]> : tensor<2x2xi8>}>
// CHECK-NEXT: %0 = "tf.Identity"(%cst)
// CHECK-NEXT: %1 = "tf.PartitionedCall"(%0) {{.*}} f = @composite_dequantize_uniform}>
// CHECK-NEXT: "tf.MatMul"(%arg0, %1)
// CHECK: func.func private @composite_dequantize_uniform(%arg0: tensor<*xi8>) -> tensor<*xf32>
// CHECK-NEXT: dense<0.0157480314>
// CHECK-NEXT: %0 = "tf.Cast"(%arg0)
// CHECK-NEXT: "tf.Mul"(%0, %cst)
func.func @dense(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = "tf.Const"() <{value = dense<[[2.0, -1.0], [0.5, 0.001]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @loop
// CHECK-DAG: dense<127> : tensor<2x2xi8>
// CHECK-DAG: dense<3.000000e+00> : tensor<2x2xf32>
// CHECK: "tf.While"
func.func @loop() -> tensor<2x2xf32> {
  %state = "tf.Const"() <{value = dense<3.0> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %w = "tf.Const"() <{value = dense<0.25> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %0:2 = "tf.While"(%state, %w) <{body = @step, cond = @goes_on, is_stateless = false}> : (tensor<2x2xf32>, tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>)
  return %0#0 : tensor<2x2xf32>
}
func.func private @step(%state: tensor<2x2xf32>, %w: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %0 = "tf.MatMul"(%state, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "tf.Identity"(%w) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0, %1 : tensor<2x2xf32>, tensor<2x2xf32>
}
func.func private @goes_on(tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<i1>

// -----

// Neither an infinity, a NaN, a bias nor an index is rounded.
// CHECK-LABEL: @left_alone
// CHECK-NOT: xi8>
func.func @left_alone(%x: tensor<*xf32>) -> tensor<*xf32> {
  %infinite = "tf.Const"() <{value = dense<[[1.0, 0xFF800000]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %nan = "tf.Const"() <{value = dense<[[1.0], [0x7FC00000]]> : tensor<2x1xf32>}> : () -> tensor<2x1xf32>
  %bias = "tf.Const"() <{value = dense<0.3> : tensor<1xf32>}> : () -> tensor<1xf32>
  %places = "tf.Const"() <{value = dense<[1.0, 1000.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %same = "tf.Identity"(%places) : (tensor<2xf32>) -> tensor<2xf32>
  %indices = "tf.Cast"(%same) : (tensor<2xf32>) -> tensor<2xi32>
  %0 = "tf.MatMul"(%x, %infinite) : (tensor<*xf32>, tensor<1x2xf32>) -> tensor<*xf32>
  %1 = "tf.MatMul"(%0, %nan) : (tensor<*xf32>, tensor<2x1xf32>) -> tensor<*xf32>
  %2 = "tf.BiasAdd"(%1, %bias) : (tensor<*xf32>, tensor<1xf32>) -> tensor<*xf32>
  %3 = "tf.Gather"(%2, %indices) : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
  return %3 : tensor<*xf32>
}

// -----

func.func @graph(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = tf_executor.graph {
    %w, %made = tf_executor.island wraps "tf.Const"() <{value = dense<0.25> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
    // expected-warning @below {{put --freeze or --flatten first}}
    %y, %done = tf_executor.island wraps "tf.MatMul"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    tf_executor.fetch %y : tensor<2x2xf32>
  }
  return %0 : tensor<2x2xf32>
}

// -----

// No pass can lift this graph, so its weight is quantized where it is.
// CHECK-LABEL: @v1_branch
// CHECK: tf_executor.island {
// CHECK-NEXT: dense<127> : tensor<3x3xi8>
// CHECK-NEXT: "tf.Identity"
// CHECK-NEXT: %[[W:.*]] = "tf.PartitionedCall"
// CHECK-NEXT: tf_executor.yield %[[W]]
func.func @v1_branch(%x: tensor<3x3xf32>, %p: tensor<i1>) -> tensor<3x3xf32> {
  %0 = tf_executor.graph {
    %w, %made = tf_executor.island wraps "tf.Const"() <{value = dense<0.25> : tensor<3x3xf32>}> : () -> tensor<3x3xf32>
    %no, %yes, %switched = tf_executor.Switch %w, %p : tensor<3x3xf32>
    %y, %done = tf_executor.island wraps "tf.MatMul"(%x, %yes) : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
    %either, %index, %merged = tf_executor.Merge %no, %y : tensor<3x3xf32>
    tf_executor.fetch %either : tensor<3x3xf32>
  }
  return %0 : tensor<3x3xf32>
}
