// RUN: rm -rf %t && mkdir %t
// RUN: tfcall-opt %s --emit=graphdef --check -o %t/graph.pbtxt
// RUN: FileCheck %s --check-prefix=GRAPH < %t/graph.pbtxt
// RUN: tfcall-opt --from=graphdef --inputs=sine --outputs=cosine < %t/graph.pbtxt | FileCheck %s --check-prefix=CUT
// RUN: tfcall-opt %t/graph.pbtxt --emit=saved-model --tags=mine --check -o %t/model
// RUN: tfcall-opt %t/model --tags=mine --signature=serving_default | FileCheck %s
// RUN: not tfcall-opt %t/model --tags=serve 2>&1 | FileCheck %s --check-prefix=TAGS
// RUN: tfcall-opt %s --emit-bytecode | tfcall-opt | FileCheck %s

// CHECK: "tf.Sin"
// CHECK: "tf.Cos"
// CHECK: "tf.Neg"
// GRAPH: name: "sine"
// GRAPH-NEXT: op: "Sin"
// CUT-NOT: "tf.Sin"
// CUT: "tf.Cos"(%arg0)
// CUT-NOT: "tf.Neg"
// TAGS: error: {{.*}}mine
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.Sin"(%x) : (tensor<2xf32>) -> tensor<2xf32> loc("sine")
  %1 = "tf.Cos"(%0) : (tensor<2xf32>) -> tensor<2xf32> loc("cosine")
  %2 = "tf.Neg"(%1) : (tensor<2xf32>) -> tensor<2xf32> loc("negative")
  return %2 : tensor<2xf32>
}
