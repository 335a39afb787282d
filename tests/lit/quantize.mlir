// RUN: tfcall-opt %s --quantize=min-elements=16 | FileCheck %s
// RUN: tfcall-opt %s --quantize="min-elements=16 type=float16" | FileCheck %s --check-prefix=HALF
// RUN: tfcall-opt %s --quantize="min-elements=16 except=ker*" --explain 2>&1 | FileCheck %s --check-prefix=EXCEPT
// RUN: tfcall-opt %s --quantize --explain 2>&1 | FileCheck %s --check-prefix=SMALL

// CHECK: %[[STEPS:.*]] = "tf.Const"() <{value = dense<{{\[}}[127, 127], [-64, 64], {{.*}} : tensor<8x2xi8>
// CHECK: %[[SCALES:.*]] = "tf.Const"() <{value = dense<[1.000000e+00, 1.250000e-01]> : tensor<2xf32>
// CHECK: %[[WIDE:.*]] = "tf.Cast"(%[[STEPS]])
// CHECK: %[[WEIGHT:.*]] = "tf.Mul"(%[[WIDE]], %[[SCALES]])
// CHECK: "tf.MatMul"(%arg0, %[[WEIGHT]])
// HALF: tensor<8x2xf16>
// HALF-NOT: tf.Mul
// EXCEPT: weight 'kernel': 64 of 64 bytes, float32, stays: except= names it [excepted]
// SMALL: warning: no weight was quantized
// SMALL: stays: it is small [small]
func.func @main(%x: tensor<?x8xf32>) -> tensor<?x2xf32> {
  %kernel = "tf.Const"() {value = dense<[[127.0, 15.875], [-64.2, 8.0], [90.0, -11.0], [-100.0, 12.5],
      [70.0, -9.0], [55.0, 14.0], [-81.0, 10.0], [111.0, -7.0]]> : tensor<8x2xf32>} : () -> tensor<8x2xf32> loc("kernel")
  %y = "tf.MatMul"(%x, %kernel) : (tensor<?x8xf32>, tensor<8x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
