module {
  func.func @v1_loop(%arg0: tensor<f32>, %arg1: tensor<i1>, %arg2: tensor<i32>) -> tensor<f32> {
    %0 = tf_executor.graph {
      %output, %control = tf_executor.Enter %arg0 frame "loop" parallel_iterations 4 constant  : tensor<f32>
      %output_0, %token, %control_1 = tf_executor.NextIteration.Source : tensor<f32>
      %output_2, %value_index, %control_3 = tf_executor.Merge %output, %output_0 : tensor<f32>
      %output_4, %control_5 = tf_executor.LoopCond %arg1 : tensor<i1>
      %falseOutput, %trueOutput, %control_6 = tf_executor.Switch %output_2, %output_4 : tensor<f32>
      %outputs:2, %control_7 = tf_executor._SwitchN %arg0, %arg2 of 2 : tensor<f32>
      %outputs_8, %control_9 = tf_executor.island(%control_7) {
        %2 = "tf.Sin"(%trueOutput) : (tensor<f32>) -> tensor<f32>
        %3 = "tf.Cos"(%2) : (tensor<f32>) -> tensor<f32>
        tf_executor.yield %3 : tensor<f32>
      }
      tf_executor.NextIteration.Sink[%token] %outputs_8 : tensor<f32>
      %output_10, %control_11 = tf_executor.Exit %falseOutput : tensor<f32>
      %1 = tf_executor.ControlTrigger %control_11, %control_9 {name = "done"}
      %outputs_12, %control_13 = tf_executor.island wraps "tf.MatMul"(%arg0, %arg0) <{transpose_a = true}> {device = ""} : (tensor<f32>, tensor<f32>) -> tensor<*xf32>
      tf_executor.fetch %output_10, %1 : tensor<f32>, !tf_executor.control
    }
    return %0 : tensor<f32>
  }
  func.func @devices(%arg0: tensor<f32>, %arg1: tensor<f32>) -> tensor<f32> {
    %0:2 = tf_device.replicate([%arg0, %arg1] as %arg2: tensor<f32>, %arg0 as %arg3: tensor<f32>) {n = 2 : i32} {
      tf_device.return %arg2 : tensor<f32>
    }
    tf_device.send %0#0 "key" "/job:worker" : tensor<f32>
    %1 = tf_device.receive "key" "/job:chief" : tensor<f32>
    %2 = tf_device.remote_run "/job:worker" @devices(%1, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    return %2 : tensor<f32>
  }
  func.func @branches(%arg0: i32, %arg1: i1, %arg2: tensor<f32> {tf.device = "CPU"}) -> (tensor<f32> {tf.name = "out"}) {
    %f = constant @devices : (tensor<f32>, tensor<f32>) -> tensor<f32>
    cf.assert %arg1, "must hold"
    cf.switch %arg0 : i32, [
      default: ^bb1,
      7: ^bb3(%arg2 : tensor<f32>)
    ]
  ^bb1:  // 2 preds: ^bb0, ^bb2
    %0 = call_indirect %f(%arg2, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    cf.cond_br %arg1, ^bb3(%0 : tensor<f32>), ^bb2
  ^bb2:  // pred: ^bb1
    cf.br ^bb1
  ^bb3(%1: tensor<f32>):  // 2 preds: ^bb0, ^bb1
    return %1 : tensor<f32>
  }
}

