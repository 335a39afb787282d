// RUN: tfcall-opt %s --split-input-file --convert-tf-to-stablehlo | FileCheck %s

// CHECK-LABEL: func.func @main(%arg0: tensor<1x3xf32> {tf_saved_model.index_path = ["input_0"]})
// CHECK: %[[PRODUCT:.*]] = stablehlo.dot_general %arg0, %{{.*}}, contracting_dims = [1] x [0]
// CHECK-NEXT: stablehlo.maximum %[[PRODUCT]]
func.func @layer(%x: tensor<1x3xf32>) -> tensor<1x2xf32> {
  %w = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>} : () -> tensor<3x2xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<1x3xf32>, tensor<3x2xf32>) -> tensor<1x2xf32>
  %1 = "tf.Relu"(%0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// -----

// An open size is asked for once, and a -1 is worked out from it.
// CHECK-LABEL: func.func @main(%arg0: tensor<?x6xf32>
// CHECK: stablehlo.get_dimension_size %arg0, dim = 0
// CHECK-NOT: get_dimension_size
// CHECK-NOT: stablehlo.divide
// CHECK: stablehlo.dynamic_reshape %arg0, %{{.*}} -> tensor<?x3xf32>
func.func @main(%x: tensor<?x6xf32>) -> tensor<*xf32> {
  %shape = "tf.Const"() {value = dense<[-1, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.Reshape"(%x, %shape) : (tensor<?x6xf32>, tensor<2xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

// Calls with the same fixed sizes share their function.
// CHECK-LABEL: func.func @main(%arg0: tensor<4xf32>
// CHECK-NEXT: call @kept(%arg0)
// CHECK-NEXT: call @kept(%0)
// CHECK: func.func private @kept(
// CHECK-NEXT: chlo.erf
// CHECK-NOT: func.func private
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "tf.PartitionedCall"(%x) {f = @kept} : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "tf.PartitionedCall"(%0) {f = @kept} : (tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
func.func private @kept(%x: tensor<4xf32>) -> tensor<4xf32> attributes {tf._noinline = true} {
  %0 = "tf.Erf"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: func.func @main(%arg0: tensor<2x3xf32>
// CHECK-NEXT: %0 = stablehlo.uniform_quantize %arg0 : {{.*}} -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {2.500000e-01:3,5.000000e-01}>>
// CHECK-NEXT: %1 = stablehlo.bitcast_convert %0 : {{.*}} -> tensor<2x3xi8>
// CHECK-NEXT: %2 = stablehlo.uniform_dequantize %0
// CHECK-NEXT: return %1, %2
func.func @main(%x: tensor<2x3xf32>) -> (tensor<2x3x!tf_type.qint8>, tensor<2x3xf32>) {
  %scales = "tf.Const"() {value = dense<[0.25, 0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %zeros = "tf.Const"() {value = dense<[3, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.UniformQuantize"(%x, %scales, %zeros) {quantization_axis = 0, quantization_min_val = -127, quantization_max_val = 127} : (tensor<2x3xf32>, tensor<2xf32>, tensor<2xi32>) -> tensor<2x3x!tf_type.qint8>
  %1 = "tf.UniformDequantize"(%0, %scales, %zeros) {quantization_axis = 0, quantization_min_val = -127, quantization_max_val = 127} : (tensor<2x3x!tf_type.qint8>, tensor<2xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  return %0, %1 : tensor<2x3x!tf_type.qint8>, tensor<2x3xf32>
}
