// RUN: tfcall-opt %s --split-input-file --strip-debuginfo --mlir-print-debuginfo -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/strip-debuginfo.mlir

// CHECK: #loc = loc(unknown)
// CHECK: "tf.Sin"{{.*}} loc(#loc)
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32> loc("model.py":12:4)
  return %0 : tensor<f32>
}
