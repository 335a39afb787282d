func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @pinned}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @pinned(%x: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
