// RUN: tfcall-opt %s --flatten --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// RUN: tfcall-opt %s --mlir-print-debuginfo | FileCheck %s --check-prefix=ALIASES

// CHECK: "tf.Sin"{{.*}} loc(callsite("sin" at callsite("call"("model.py":3:1) at "launch")))
// ALIASES: "tf.Sin"{{.*}} loc(#[[SIN:loc[0-9]*]])
// ALIASES: #[[SIN]] = loc("sin")
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf_device.launch_func"(%x) <{device = "/device:CPU:0", func = @outer}> : (tensor<f32>) -> tensor<f32> loc("launch")
  return %0 : tensor<f32>
}
func.func private @outer(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @inner}> : (tensor<f32>) -> tensor<f32> loc(#call)
  return %0 : tensor<f32>
}
func.func private @inner(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32> loc("sin")
  return %0 : tensor<f32>
}
#call = loc("call"("model.py":3:1))
