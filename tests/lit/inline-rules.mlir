// RUN: tfcall-opt %s --split-input-file --inline=default-pipeline= -o %t
// RUN: FileCheck %s < %t
// RUN: diff %t %S/recorded/inline-rules.mlir

// CHECK-LABEL: func.func @every_kind
// CHECK-COUNT-4: "tf.Sin"
// CHECK-NEXT: "tf.TPUPartitionedCall"
// CHECK-NEXT: "tf.RemoteCall"
// CHECK-NEXT: "tf_device.cluster_func"
func.func @every_kind(%x: tensor<f32>, %core: tensor<?xi32>, %target: tensor<!tf_type.string>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @sine}> : (tensor<f32>) -> tensor<f32>
  %1 = "tf.StatefulPartitionedCall"(%0) <{config = "", config_proto = "", executor_type = "", f = @sine}> : (tensor<f32>) -> tensor<f32>
  %2 = "tf.LegacyCall"(%1) <{f = @sine}> : (tensor<f32>) -> tensor<f32>
  %3 = call @sine(%2) : (tensor<f32>) -> tensor<f32>
  %4 = "tf.TPUPartitionedCall"(%3, %core) <{f = @sine}> : (tensor<f32>, tensor<?xi32>) -> tensor<f32>
  %5 = "tf.RemoteCall"(%target, %4) <{f = @sine}> : (tensor<!tf_type.string>, tensor<f32>) -> tensor<f32>
  %6 = "tf_device.cluster_func"(%5) <{func = @sine}> : (tensor<f32>) -> tensor<f32>
  return %6 : tensor<f32>
}
func.func private @sine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @casts
// CHECK-NEXT: "tf.Cast"(%arg0) <{Truncate = false}> : (tensor<f32>) -> tensor<*xf32>
// CHECK-NEXT: "tf.Sin"
// CHECK-NEXT: "tf.Cast"(%1) <{Truncate = false}> : (tensor<*xf32>) -> tensor<f32>
func.func @casts(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @unranked}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @unranked(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.Sin"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

// CHECK-LABEL: func.func @devices
// CHECK-NEXT: "tf.Sin"(%arg0) {device = "/job:worker/task:1/device:GPU:0"}
// CHECK-NEXT: "tf.Cos"(%0) {device = "/job:worker/task:1/device:CPU:0"}
// CHECK-NEXT: "tf.Tan"(%1) {device = "/job:chief/task:1/device:GPU:0"}
func.func @devices(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @placed}> {device = "/job:worker/task:1/device:GPU:0"} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @placed(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Cos"(%0) {device = "/device:CPU:0"} : (tensor<f32>) -> tensor<f32>
  %2 = "tf.Tan"(%1) {device = "/job:chief"} : (tensor<f32>) -> tensor<f32>
  return %2 : tensor<f32>
}

// -----

// An op with a state may move, but may not be copied.
// CHECK-LABEL: func.func @state
// CHECK-NEXT: "tf.Counter"
// CHECK-NEXT: f = @twice
// CHECK-NEXT: f = @twice
func.func @state() {
  "tf.LegacyCall"() <{f = @once}> : () -> ()
  "tf.LegacyCall"() <{f = @twice}> : () -> ()
  "tf.LegacyCall"() <{f = @twice}> : () -> ()
  return
}
func.func private @once() {
  "tf.Counter"() : () -> ()
  return
}
func.func private @twice() {
  "tf.Counter"() : () -> ()
  return
}

// -----

// CHECK-LABEL: func.func @blocks
// CHECK-NEXT: cf.cond_br %arg1, ^bb1, ^bb2
// CHECK: cf.br ^bb3(%arg0 : tensor<f32>)
// CHECK: cf.br ^bb3(%0 : tensor<f32>)
// CHECK: "tf_device.cluster"
// CHECK-NEXT: func.call @maybe_sine
func.func @blocks(%x: tensor<f32>, %flag: i1) -> tensor<f32> {
  %0 = call @maybe_sine(%x, %flag) : (tensor<f32>, i1) -> tensor<f32>
  %1 = "tf_device.cluster"() ({
    %2 = func.call @maybe_sine(%0, %flag) : (tensor<f32>, i1) -> tensor<f32>
    tf_device.return %2 : tensor<f32>
  }) : () -> tensor<f32>
  return %1 : tensor<f32>
}
func.func private @maybe_sine(%x: tensor<f32>, %flag: i1) -> tensor<f32> {
  cf.cond_br %flag, ^same, ^changed
^same:
  return %x : tensor<f32>
^changed:
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @in_regions
// CHECK: tf_executor.island {
// CHECK-NEXT: "tf.Sin"
// CHECK: "tf_device.launch"
// CHECK-NEXT: "tf.Sin"
func.func @in_regions(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:2 = tf_executor.island wraps "tf.PartitionedCall"(%x) <{f = @sine}> : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %1#0 : tensor<f32>
  }
  %2 = "tf_device.launch"() <{device = "/device:CPU:0"}> ({
    %3 = "tf.PartitionedCall"(%0) <{f = @sine}> : (tensor<f32>) -> tensor<f32>
    tf_device.return %3 : tensor<f32>
  }) : () -> tensor<f32>
  return %2 : tensor<f32>
}
func.func private @sine(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// CHECK-LABEL: func.func @recursive
// CHECK-NEXT: f = @recursive
func.func @recursive(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.PartitionedCall"(%x) <{f = @recursive}> : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
