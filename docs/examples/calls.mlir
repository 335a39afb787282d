func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @wave}> {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @wave(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
