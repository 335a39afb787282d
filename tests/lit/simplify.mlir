// RUN: tfcall-opt --simplify=input-shapes=image:1x1x2 %s | FileCheck %s
// RUN: tfcall-opt --simplify %s -o %t && tfcall-opt --simplify %t | diff - %t
// RUN: tfcall-opt --simplify=exact=true %s | FileCheck --check-prefix=EXACT %s
// RUN: not tfcall-opt --simplify=input-shapes=x:1 %s 2>&1 | FileCheck --check-prefix=NAME %s
// RUN: not tfcall-opt --simplify=input-shapes=image:1x3x3 %s 2>&1 | FileCheck --check-prefix=SIZE %s
// RUN: not tfcall-opt --simplify=input-shapes=image:wide %s 2>&1 | FileCheck --check-prefix=FORM %s

// CHECK-LABEL: @main(%arg0: tensor<1x1x2xf32>
// CHECK-SAME: -> tensor<1x1xf32>
// CHECK: dense<{{\[\[}}5.000000e-01], [1.500000e+00]]>
// CHECK: tf.Reshape
// CHECK-NEXT: tf.MatMul
// CHECK-NEXT: return
// EXACT: tf.MatMul
// EXACT-NEXT: tf.Mul
// NAME: error: input-shapes names 'x', which is not an input; the inputs are image
// SIZE: error: input 'image' is a tensor<?x1x2xf32>, which cannot have the shape '1x3x3'
// FORM: error: 'image:wide' in input-shapes is not a name and a shape
func.func @main(%x: tensor<?x1x2xf32> {tf._user_specified_name = "image"}) -> tensor<*xf32> {
  %flat = "tf.Const"() <{value = dense<[-1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %weights = "tf.Const"() <{value = dense<[[1.0], [3.0]]> : tensor<2x1xf32>}> : () -> tensor<2x1xf32>
  %variance = "tf.Const"() <{value = dense<4.0> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Reshape"(%x, %flat) : (tensor<?x1x2xf32>, tensor<2xi32>) -> tensor<*xf32>
  %1 = "tf.MatMul"(%0, %weights) : (tensor<*xf32>, tensor<2x1xf32>) -> tensor<*xf32>
  %2 = "tf.Rsqrt"(%variance) : (tensor<f32>) -> tensor<*xf32>
  %3 = "tf.Mul"(%1, %2) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  %4 = "tf.Identity"(%3) : (tensor<*xf32>) -> tensor<*xf32>
  return %4 : tensor<*xf32>
}
