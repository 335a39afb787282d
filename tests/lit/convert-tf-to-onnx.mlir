// RUN: tfcall-opt %s --convert-tf-to-onnx --split-input-file | FileCheck %s
// RUN: tfcall-opt %s --convert-tf-to-onnx=opset=17 --split-input-file | FileCheck %s --check-prefix=OLD

// CHECK: onnx.opset = 18
// OLD: onnx.opset = 17
// CHECK: %arg0: tensor<?x2xf32> {onnx.name = "input_0", onnx.size_names = ["input_0_0", ""]}
// CHECK: %[[DENSE:.*]] = "onnx.Gemm"(%arg0,
// CHECK: "onnx.ReduceMax"(%[[DENSE]], %{{.*}}) {keepdims = 0 : i64}
// OLD: "onnx.ReduceMax"(%{{.*}}) {axes = [1], keepdims = 0 : i64}
func.func @main(%x: tensor<?x2xf32>) -> tensor<?xf32> {
  %weights = "tf.Const"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "tf.Const"() {value = dense<[0.5, -0.5]> : tensor<2xf32>} : () -> tensor<2xf32>
  %axis = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.MatMul"(%x, %weights) : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %1 = "tf.BiasAdd"(%0, %bias) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  %2 = "tf.Max"(%1, %axis) : (tensor<?x2xf32>, tensor<i32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// -----

// A Case asks for each branch in turn, and a dtype with no kernel is widened.
// CHECK-LABEL: func.func @main(%arg0: tensor<i32>
// CHECK: "onnx.Equal"(%arg0,
// CHECK: "onnx.If"
// CHECK: "onnx.Cast"(%arg1) {to = i32}
// CHECK: "onnx.Neg"
// CHECK: "onnx.Cast"(%{{.*}}) {to = i16}
// CHECK: "onnx.Abs"(%arg1)
// CHECK-NOT: func.func
func.func @main(%index: tensor<i32>, %x: tensor<3xi16>) -> tensor<3xi16> {
  %0 = "tf.Case"(%index, %x) {branches = [@negate, @magnitude], is_stateless = true} : (tensor<i32>, tensor<3xi16>) -> tensor<3xi16>
  return %0 : tensor<3xi16>
}
func.func private @negate(%x: tensor<3xi16>) -> tensor<3xi16> {
  %0 = "tf.Neg"(%x) : (tensor<3xi16>) -> tensor<3xi16>
  return %0 : tensor<3xi16>
}
func.func private @magnitude(%x: tensor<3xi16>) -> tensor<3xi16> {
  %0 = "tf.Abs"(%x) : (tensor<3xi16>) -> tensor<3xi16>
  return %0 : tensor<3xi16>
}
