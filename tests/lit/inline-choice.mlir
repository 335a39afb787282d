// RUN: tfcall-opt %s --inline=only=dense_* | FileCheck %s --check-prefix=ONLY
// RUN: tfcall-opt %s --flatten=except=dense_2,jit* | FileCheck %s --check-prefix=EXCEPT
// RUN: tfcall-opt %s --inline=keep-attr=_tfl_quant_trait | FileCheck %s --check-prefix=ATTR
// RUN: tfcall-opt %s --inline="keep-jit=true max-iterations=1" | FileCheck %s --check-prefix=JIT
// RUN: tfcall-opt %s --inline=inlining-threshold=0 | FileCheck %s --check-prefix=NONE
// RUN: tfcall-opt %s --inline="op-pipelines=func.func(cse)" | FileCheck %s --check-prefix=CSE
// RUN: tfcall-opt %s --inline=only=conv* 2>&1 | FileCheck %s --check-prefix=UNMATCHED

// ONLY: @main
// ONLY-NEXT: "tf.Sin"
// ONLY-NEXT: "tf.Sin"
// ONLY-NEXT: f = @jitted

// EXCEPT: @main
// EXCEPT-NEXT: "tf.Sin"
// EXCEPT-NEXT: f = @dense_2
// EXCEPT-NEXT: f = @jitted

// ATTR: @main
// ATTR-NEXT: f = @dense_1
// ATTR-NEXT: "tf.Sin"
// ATTR-NEXT: "tf.Tanh"

// JIT: @main
// JIT-NEXT: "tf.Sin"
// JIT-NEXT: "tf.Sin"
// JIT-NEXT: f = @jitted

// NONE: @main
// NONE-COUNT-3: "tf.PartitionedCall"

// CSE: return %0, %0, %1

// UNMATCHED: warning: only=conv* matches no function
func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.PartitionedCall"(%x) <{f = @dense_1}> {_tfl_quant_trait = "fully_quantizable"} : (tensor<f32>) -> tensor<f32>
  %1 = "tf.PartitionedCall"(%x) <{f = @dense_2}> : (tensor<f32>) -> tensor<f32>
  %2 = "tf.PartitionedCall"(%x) <{f = @jitted}> : (tensor<f32>) -> tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}
func.func private @dense_1(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @dense_2(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @jitted(%x: tensor<f32>) -> tensor<f32> attributes {tf._XlaMustCompile = true} {
  %0 = "tf.Tanh"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
