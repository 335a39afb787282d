func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.LegacyCall"(%x) <{f = @dropout}> : (tensor<f32>) -> tensor<f32>
  %1 = "tf.PartitionedCall"(%0) <{f = @attention}> {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  %2 = "tf.LegacyCall"(%1) <{f = @dropout}> : (tensor<f32>) -> tensor<f32>
  %3 = "tf.While"(%2) <{body = @step, cond = @is_large, is_stateless = true}> : (tensor<f32>) -> tensor<f32>
  return %3 : tensor<f32>
}
func.func private @dropout(%x: tensor<f32>) -> tensor<f32> {
  %shape = "tf.Shape"(%x) : (tensor<f32>) -> tensor<0xi32>
  %noise = "tf.RandomUniform"(%shape) : (tensor<0xi32>) -> tensor<f32>
  %0 = "tf.Mul"(%x, %noise) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @attention(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  %0 = "tf.Tanh"(%x) {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @step(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @is_large(%x: tensor<f32>) -> tensor<i1> {
  %limit = "tf.Const"() <{value = dense<0.5> : tensor<f32>}> : () -> tensor<f32>
  %0 = "tf.Greater"(%x, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
