func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.While"(%x) <{cond = @is_finite, body = @square, is_stateless = true}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @is_finite(%x: tensor<f32>) -> tensor<i1> {
  %0 = "tf.IsFinite"(%x) : (tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @square(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Square"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
