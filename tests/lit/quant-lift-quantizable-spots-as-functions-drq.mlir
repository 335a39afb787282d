// RUN: tfcall-opt %s --split-input-file --quant-lift-quantizable-spots-as-functions-drq | FileCheck %s
// RUN: tfcall-opt %s --split-input-file "--quant-lift-quantizable-spots-as-functions-drq=min-num-elements-for-weights=7 quantization-method=weight_only" | FileCheck %s --check-prefix=LARGE

// CHECK-LABEL: @dense
// CHECK: "tf.PartitionedCall"(%arg0, %cst) {{.*}} f = @composite_matmul_fn_1}> {_tfl_quant_trait = "fully_quantizable"}
// CHECK-NEXT: "tf.Relu"
// LARGE: f = @composite_matmul_fn_1}> :
func.func @dense(%x: tensor<1x3xf32>) -> tensor<1x2xf32> {
  %w = "tf.Const"() <{value = dense<0.5> : tensor<3x2xf32>}> : () -> tensor<3x2xf32>
  %0 = "tf.MatMul"(%x, %w) : (tensor<1x3xf32>, tensor<3x2xf32>) -> tensor<1x2xf32>
  %1 = "tf.Relu"(%0) : (tensor<1x2xf32>) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @batched
// CHECK: f = @composite_batch_matmul_fn_1}> :
// CHECK-NEXT: "tf.MatMul"(%0, %arg0)
// LARGE: f = @composite_batch_matmul_fn_1}> {_tfl_quant_trait
func.func @batched(%x: tensor<*xf32>) -> tensor<*xf32> {
  %w = "tf.Const"() <{value = dense<0.5> : tensor<3x3xf32>}> : () -> tensor<3x3xf32>
  %0 = "tf.BatchMatMulV2"(%x, %w) : (tensor<*xf32>, tensor<3x3xf32>) -> tensor<*xf32>
  %1 = "tf.MatMul"(%0, %x) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
