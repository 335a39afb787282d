// RUN: tfcall-opt %s --split-input-file --quant-lift-quantizable-spots-as-functions | FileCheck %s
// RUN: tfcall-opt %s --split-input-file --quant-lift-quantizable-spots-as-functions=target-opset=XLA | FileCheck %s --check-prefix=XLA

// CHECK-LABEL: @dense
// CHECK-NEXT: "tf.PartitionedCall"(%arg0, %arg1, %arg2) {{.*}} f = @composite_matmul_with_bias_and_relu_fn_1}> {_tfl_quant_trait = "fully_quantizable"}
// CHECK-NEXT: return
// CHECK: func.func private @composite_matmul_with_bias_and_relu_fn_1{{.*}} attributes {tf_quant.composite_function}
// CHECK-NEXT: "tf.MatMul"(%arg0, %arg1) {{.*}} {attr_map = "0:transpose_a,1:transpose_b"}
// CHECK-NEXT: "tf.BiasAdd"(%0, %arg2)
// CHECK-NEXT: "tf.Relu"(%1)
// XLA-LABEL: @dense
// XLA-NEXT: f = @composite_matmul_with_bias_and_relu_fn_1}> :
// XLA-NOT: attr_map
func.func @dense(%x: tensor<1x3xf32>, %w: tensor<3x2xf32>, %b: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = "tf.MatMul"(%x, %w) <{transpose_a = false, transpose_b = false}> : (tensor<1x3xf32>, tensor<3x2xf32>) -> tensor<1x2xf32>
  %1 = "tf.BiasAdd"(%0, %b) : (tensor<1x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  %2 = "tf.Relu"(%1) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}

// -----

// A product that is also used without its activation is lifted twice.
// CHECK-LABEL: @shared
// CHECK-NEXT: %cst =
// CHECK-NEXT: %0 = {{.*}} f = @composite_conv2d_fn_1}> {_tfl_quant_trait
// CHECK-NEXT: %1 = {{.*}} f = @composite_conv2d_with_relu6_fn_1}> {_tfl_quant_trait
// CHECK-NEXT: return %0, %1
// XLA-LABEL: @shared
// XLA: f = @composite_conv2d_fn_1}> {_tfl_quant_trait
func.func @shared(%x: tensor<1x2x2x1xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %w = "tf.Const"() <{value = dense<2.0> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
  %0 = "tf.Conv2D"(%x, %w) <{padding = "SAME", strides = [1, 1, 1, 1]}> : (tensor<1x2x2x1xf32>, tensor<1x1x1x1xf32>) -> tensor<*xf32>
  %1 = "tf.Relu6"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %0, %1 : tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @reshaped
// CHECK-NEXT: "tf.PartitionedCall"(%arg0, %arg1, %arg3, %arg2) {{.*}} f = @composite_matmul_with_reshape_and_bias_fn_1}> :
// CHECK: "tf.Reshape"(%0, %arg3)
// CHECK-NEXT: "tf.BiasAdd"(%1, %arg2)
func.func @reshaped(%x: tensor<*xbf16>, %w: tensor<*xbf16>, %shape: tensor<3xi32>, %b: tensor<2xbf16>) -> tensor<*xbf16> {
  %0 = "tf.MatMul"(%x, %w) : (tensor<*xbf16>, tensor<*xbf16>) -> tensor<*xbf16>
  %1 = "tf.Reshape"(%0, %shape) : (tensor<*xbf16>, tensor<3xi32>) -> tensor<*xbf16>
  %2 = "tf.BiasAdd"(%1, %b) : (tensor<*xbf16>, tensor<2xbf16>) -> tensor<*xbf16>
  return %2 : tensor<*xbf16>
}

// -----

// CHECK-LABEL: @left_alone
// CHECK-NOT: composite_
func.func @left_alone(%x: tensor<*xf32>, %i: tensor<i32>) -> tensor<*xf32> {
  %0 = "tf.Conv2D"(%x, %x) <{data_format = "NCHW", padding = "SAME", strides = [1, 1, 1, 1]}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  %1 = "tf.Einsum"(%0, %x) <{equation = "ab,bc->ca"}> : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  %2 = "tf.GatherV2"(%1, %i, %i) : (tensor<*xf32>, tensor<i32>, tensor<i32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}
