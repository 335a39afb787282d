// RUN: tfcall-opt %s --split-input-file -o %t
// RUN: diff %t %S/recorded/syntax-tensorflow.mlir
// RUN: tfcall-opt %s --mlir-print-op-generic --mlir-print-debuginfo | tfcall-opt | diff - %t

func.func @v1_loop(%x: tensor<f32>, %flag: tensor<i1>, %index: tensor<i32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %entered:2 = tf_executor.Enter %x frame "loop" parallel_iterations 4 constant : tensor<f32>
    %next:3 = tf_executor.NextIteration.Source : tensor<f32>
    %merged:3 = tf_executor.Merge %entered#0, %next#0 : tensor<f32>
    %condition:2 = tf_executor.LoopCond %flag : tensor<i1>
    %sides:3 = tf_executor.Switch %merged#0, %condition#0 : tensor<f32>
    %ways:3 = tf_executor._SwitchN %x, %index of 2 : tensor<f32>
    %step:2 = tf_executor.island(%ways#2) {
      %1 = "tf.Sin"(%sides#1) : (tensor<f32>) -> tensor<f32>
      %2 = "tf.Cos"(%1) : (tensor<f32>) -> tensor<f32>
      tf_executor.yield %2 : tensor<f32>
    }
    tf_executor.NextIteration.Sink[%next#1] %step#0 : tensor<f32>
    %left:2 = tf_executor.Exit %sides#0 : tensor<f32>
    %done = tf_executor.ControlTrigger %left#1, %step#1 {name = "done"}
    %last:2 = tf_executor.island wraps "tf.MatMul"(%x, %x) {device = "", transpose_a = true} : (tensor<f32>, tensor<f32>) -> tensor<*xf32>
    tf_executor.fetch %left#0, %done : tensor<f32>, !tf_executor.control
  }
  return %0 : tensor<f32>
}

func.func @devices(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %0:2 = tf_device.replicate([%x, %y] as %each: tensor<f32>, %x as %packed: tensor<f32>) {n = 2 : i32} {
    tf_device.return %each : tensor<f32>
  }
  tf_device.send %0#0 "key" "/job:worker" : tensor<f32>
  %1 = tf_device.receive "key" "/job:chief" : tensor<f32>
  %2 = tf_device.remote_run "/job:worker" @devices(%1, %1) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %2 : tensor<f32>
}

func.func @branches(%n: i32, %flag: i1, %x: tensor<f32> {tf.device = "CPU"}) -> (tensor<f32> {tf.name = "out"}) {
  %callee = constant @devices : (tensor<f32>, tensor<f32>) -> tensor<f32>
  cf.assert %flag, "must hold"
  cf.switch %n : i32, [
    default: ^choose,
    7: ^done(%x : tensor<f32>)
  ]
^choose:
  %0 = call_indirect %callee(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  cf.cond_br %flag, ^done(%0 : tensor<f32>), ^again
^again:
  cf.br ^choose
^done(%result: tensor<f32>):
  return %result : tensor<f32>
}
