// RUN: tfcall-opt %s --tf-launch-to-device-attribute=legacy-graph-export=false | FileCheck %s

// CHECK: %[[SINE:.*]], %{{.*}} = tf_executor.island wraps "tf.Sin"(%arg0) {device = "/CPU:0"}
// CHECK-NEXT: %[[WRITTEN:.*]] = tf_executor.island wraps "tf.AssignVariableOp"(%arg1, %[[SINE]])
// CHECK-NEXT: %[[RESULT:.*]], %{{.*}} = tf_executor.island(%[[WRITTEN]]) wraps "tf.Identity"(%[[SINE]])
// CHECK-NEXT: tf_executor.fetch %[[RESULT]]
func.func @main(%x: tensor<f32>, %v: tensor<!tf_type.resource>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %1:2 = tf_executor.island {
      %2 = "tf_device.launch"() ({
        %3 = "tf.Sin"(%x) : (tensor<f32>) -> tensor<f32>
        "tf.AssignVariableOp"(%v, %3) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
        tf_device.return %3 : tensor<f32>
      }) {device = "/CPU:0"} : () -> tensor<f32>
      tf_executor.yield %2 : tensor<f32>
    }
    tf_executor.fetch %1#0 : tensor<f32>
  }
  return %0 : tensor<f32>
}
