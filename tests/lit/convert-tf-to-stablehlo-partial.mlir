// RUN: not tfcall-opt %s --convert-tf-to-stablehlo 2>&1 | FileCheck %s --check-prefix=ERROR
// RUN: tfcall-opt %s --convert-tf-to-stablehlo=partial=true | FileCheck %s

// ERROR: error: 3 ops cannot be converted to StableHLO: tf.Where, tf.AsString, tf.RandomUniform. Also, 1 variable cannot be frozen, and StableHLO has no variables; with the option state=ends
// ERROR: note: tf.Where (1 op): the size of its result depends on data
// ERROR: note: tf.AsString (1 op): StableHLO has no strings
// ERROR: note: tf.RandomUniform (1 op): it has a seed
// ERROR: note: variable 'total': tf.AssignVariableOp writes it

// A size that only an unconverted op tells is asked for after that op.
// CHECK: stablehlo.sine %arg0
// CHECK: %[[PLACES:.*]] = "tf.Where"
// CHECK: stablehlo.get_dimension_size %[[PLACES]], dim = 0
// CHECK: %[[NEXT:.*]] = stablehlo.add %[[PLACES]]
// CHECK: "tf.AsString"(%[[NEXT]])
// CHECK: "tf.RandomUniform"
// CHECK: "tf.AssignVariableOp"
func.func @main(%x: tensor<4xf32>) -> (tensor<?x1x!tf_type.string>, tensor<4xf32>) {
  %one = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
  %shape = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.Sin"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "tf.Where"(%0) : (tensor<4xf32>) -> tensor<?x1xi64>
  %2 = "tf.AddV2"(%1, %one) : (tensor<?x1xi64>, tensor<i64>) -> tensor<?x1xi64>
  %3 = "tf.AsString"(%2) : (tensor<?x1xi64>) -> tensor<?x1x!tf_type.string>
  %4 = "tf.RandomUniform"(%shape) {seed = 7} : (tensor<1xi32>) -> tensor<4xf32>
  %total = "tf.VarHandleOp"() {shared_name = "total"} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
  "tf.AssignVariableOp"(%total, %0) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
  return %3, %4 : tensor<?x1x!tf_type.string>, tensor<4xf32>
}
