// RUN: tfcall-opt %s --tf-standard-pipeline=enable-inliner=true | FileCheck %s
// RUN: tfcall-opt %s --tf-standard-pipeline | FileCheck %s --check-prefix=KEPT
// RUN: not tfcall-opt %s --tf-standard-pipeline=form-clusters=true 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK: func.func @serve(%arg0: tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT: %[[SINE:.*]] = "tf.Sin"(%arg0)
// CHECK-NEXT: "tf.AddV2"(%[[SINE]], %[[SINE]])
// CHECK-NEXT: return
// CHECK-NOT: func.func
// KEPT: func.func private @sine(%arg0: tensor<4xf32>) -> tensor<4xf32>
// REFUSED: error: 'form-clusters' is not supported
module attributes {tf.versions = {producer = 2474 : i32}} {
  func.func @serve(%x: tensor<4xf32>) -> tensor<*xf32> {
    %0 = tf_executor.graph {
      %a, %c0 = tf_executor.island wraps "tf.PartitionedCall"(%x) <{f = @sine}> : (tensor<4xf32>) -> tensor<*xf32>
      %b, %c1 = tf_executor.island wraps "tf.Sin"(%x) : (tensor<4xf32>) -> tensor<*xf32>
      %sum, %c2 = tf_executor.island wraps "tf.AddV2"(%a, %b) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
      %c3 = tf_executor.island wraps "tf.NeverFetched"(%b) : (tensor<*xf32>) -> ()
      tf_executor.fetch %sum : tensor<*xf32>
    }
    return %0 : tensor<*xf32>
  }
  func.func private @sine(%x: tensor<*xf32>) -> tensor<*xf32> {
    %0 = "tf.Sin"(%x) : (tensor<*xf32>) -> tensor<*xf32>
    return %0 : tensor<*xf32>
  }
}
