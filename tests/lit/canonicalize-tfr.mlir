// RUN: tfcall-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @same_type
// CHECK-NEXT: return %arg0
func.func @same_type(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tfr.cast"(%x) : (tensor<2xf32>) -> !tfr.tensor<T>
  %1 = "tfr.cast"(%0) : (!tfr.tensor<T>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// `return` needs the very type of the signature.
// CHECK-LABEL: @unranked_result
// CHECK-NEXT: %0 = "tf.Cast"(%arg0) <{Truncate = false}> : (tensor<2xf32>) -> tensor<*xf32>
// CHECK-NEXT: %1 = "tf.Sin"(%arg0)
// CHECK-NEXT: return %0, %1
func.func @unranked_result(%x: tensor<2xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "tfr.cast"(%x) : (tensor<2xf32>) -> !tfr.tensor
  %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<*xf32>
  %2 = "tf.Sin"(%1) : (tensor<*xf32>) -> tensor<*xf32>
  return %1, %2 : tensor<*xf32>, tensor<*xf32>
}

// CHECK-LABEL: @unranked_source_of_another_element_type
// CHECK-NEXT: %0 = "tf.EnsureShape"(%arg0) <{shape = #tf_type.shape<?x2>}> : (tensor<*xi32>) -> tensor<?x2xi32>
// CHECK-NEXT: %1 = "tf.Cast"(%0) <{Truncate = false}> : (tensor<?x2xi32>) -> tensor<?x2xf32>
// CHECK-NEXT: return %1
func.func @unranked_source_of_another_element_type(%x: tensor<*xi32>) -> tensor<?x2xf32> {
  %0 = "tfr.cast"(%x) : (tensor<*xi32>) -> !tfr.tensor
  %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// CHECK-LABEL: @two_ranked_shapes
// CHECK-NEXT: %0 = "tfr.cast"(%arg0)
// CHECK-NEXT: %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<2xi32>
// CHECK-NEXT: %2 = "tf.Cast"(%1)
func.func @two_ranked_shapes(%x: tensor<?xi32>) -> tensor<2xf32> {
  %0 = "tfr.cast"(%x) : (tensor<?xi32>) -> !tfr.tensor
  %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @quantized
// CHECK-NEXT: %0 = "tfr.cast"(%arg0)
// CHECK-NEXT: %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<2xi8>
// CHECK-NEXT: "tfr.get_shape"(%0)
// CHECK-NEXT: return %1
func.func @quantized(%x: tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2xi8> {
  %0 = "tfr.cast"(%x) : (tensor<2x!quant.uniform<i8:f32, 0.5>>) -> !tfr.tensor
  %1 = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<2xi8>
  %unused = "tfr.cast"(%0) : (!tfr.tensor) -> tensor<2xi32>
  %foreign = "tfr.get_shape"(%0) : (!tfr.tensor) -> !shape.shape
  return %1 : tensor<2xi8>
}
