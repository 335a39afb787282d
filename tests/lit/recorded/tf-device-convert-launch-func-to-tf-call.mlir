module {
  func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.PartitionedCall"(%arg0) <{config = "", config_proto = "", executor_type = "", f = @wave}> {device = "/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
  func.func private @wave(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

