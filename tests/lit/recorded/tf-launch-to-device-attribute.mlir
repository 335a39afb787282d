module {
  func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

