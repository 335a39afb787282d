module {
  func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island {
        %1 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
        %2 = "tf.Cos"(%1) : (tensor<f32>) -> tensor<f32>
        tf_executor.yield %2 : tensor<f32>
      }
      tf_executor.fetch %outputs : tensor<f32>
    }
    return %0 : tensor<f32>
  }
}

