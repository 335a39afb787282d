module {
  func.func @every_kind(%arg0: tensor<f32>, %arg1: tensor<?xi32>, %arg2: tensor<!tf_type.string>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    %1 = "tf.Sin"(%0) : (tensor<f32>) -> tensor<f32>
    %2 = "tf.Sin"(%1) : (tensor<f32>) -> tensor<f32>
    %3 = "tf.Sin"(%2) : (tensor<f32>) -> tensor<f32>
    %4 = "tf.TPUPartitionedCall"(%3, %arg1) <{f = @sine}> : (tensor<f32>, tensor<?xi32>) -> tensor<f32>
    %5 = "tf.RemoteCall"(%arg2, %4) <{f = @sine}> : (tensor<!tf_type.string>, tensor<f32>) -> tensor<f32>
    %6 = "tf_device.cluster_func"(%5) <{func = @sine}> : (tensor<f32>) -> tensor<f32>
    return %6 : tensor<f32>
  }
  func.func private @sine(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

// -----
module {
  func.func @casts(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Cast"(%arg0) <{Truncate = false}> : (tensor<f32>) -> tensor<*xf32>
    %1 = "tf.Sin"(%0) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tf.Cast"(%1) <{Truncate = false}> : (tensor<*xf32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
}

// -----
module {
  func.func @devices(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.Sin"(%arg0) {device = "/job:worker/task:1/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
    %1 = "tf.Cos"(%0) {device = "/job:worker/task:1/device:CPU:0"} : (tensor<f32>) -> tensor<f32>
    %2 = "tf.Tan"(%1) {device = "/job:chief/task:1/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
}

// -----
module {
  func.func @state() {
    "tf.Counter"() : () -> ()
    "tf.LegacyCall"() <{f = @twice}> : () -> ()
    "tf.LegacyCall"() <{f = @twice}> : () -> ()
    return
  }
  func.func private @twice() {
    "tf.Counter"() : () -> ()
    return
  }
}

// -----
module {
  func.func @blocks(%arg0: tensor<f32>, %arg1: i1) -> tensor<f32> {
    cf.cond_br %arg1, ^bb1, ^bb2
  ^bb1:  // pred: ^bb0
    cf.br ^bb3(%arg0 : tensor<f32>)
  ^bb2:  // pred: ^bb0
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    cf.br ^bb3(%0 : tensor<f32>)
  ^bb3(%1: tensor<f32>):  // 2 preds: ^bb1, ^bb2
    %2 = "tf_device.cluster"() ({
      %3 = func.call @maybe_sine(%1, %arg1) : (tensor<f32>, i1) -> tensor<f32>
      tf_device.return %3 : tensor<f32>
    }) : () -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func private @maybe_sine(%arg0: tensor<f32>, %arg1: i1) -> tensor<f32> {
    cf.cond_br %arg1, ^bb1, ^bb2
  ^bb1:  // pred: ^bb0
    return %arg0 : tensor<f32>
  ^bb2:  // pred: ^bb0
    %0 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

// -----
module {
  func.func @in_regions(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = tf_executor.graph {
      %outputs, %control = tf_executor.island {
        %2 = "tf.Sin"(%arg0) : (tensor<f32>) -> tensor<f32>
        tf_executor.yield %2 : tensor<f32>
      }
      tf_executor.fetch %outputs : tensor<f32>
    }
    %1 = "tf_device.launch"() <{device = "/device:CPU:0"}> ({
      %2 = "tf.Sin"(%0) : (tensor<f32>) -> tensor<f32>
      tf_device.return %2 : tensor<f32>
    }) : () -> tensor<f32>
    return %1 : tensor<f32>
  }
}

// -----
module {
  func.func @recursive(%arg0: tensor<f32>) -> tensor<f32> {
    %0 = "tf.PartitionedCall"(%arg0) <{f = @recursive}> : (tensor<f32>) -> tensor<f32>
    return %0 : tensor<f32>
  }
}

