module {
  func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
    %1 = "tf.PartitionedCall"(%0) <{f = @pinned}> : (tensor<f32>) -> tensor<f32>
    return %1 : tensor<f32>
  }
  func.func private @pinned(%arg0: tensor<f32>) -> tensor<f32> attributes {tf._noinline = true} {
    return %arg0 : tensor<f32>
  }
}

// -----
module {
  func.func @constant_argument(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Cos"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

// -----
module {
  func.func @jit(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Tanh"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

