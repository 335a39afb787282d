module {
  func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf_device.launch_func"(%arg0) <{device = "/device:GPU:0", func = @_func}> : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @_func(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

