// RUN: tfcall-opt %s --tf-shape-inference | FileCheck %s

module attributes {tf.versions = {producer = 2474 : i32}} {

// CHECK: @conv({{.*}}) -> tensor<2x4x11x6xf32>
func.func @conv(%x: tensor<2x9x9x4xf32>, %w: tensor<3x3x4x6xf32>) -> tensor<*xf32> {
  %strides = "tf.Const"() {value = dense<[2, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %edges = "tf.Const"() {value = dense<[[1, 0], [0, 0]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %holes = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %rates = "tf.Const"() {value = dense<[1, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.XlaConvV2"(%x, %w, %strides, %edges, %holes, %rates, %one) {dimension_numbers = "\18\02 \032\02\00\01@\03P\03Z\02\01\02b\02\01\02", precision_config = ""} : (tensor<2x9x9x4xf32>, tensor<3x3x4x6xf32>, tensor<2xi32>, tensor<2x2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<i32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @window({{.*}}) -> tensor<9x4xf32>
func.func @window(%x: tensor<7x5xf32>, %zero: tensor<f32>) -> tensor<*xf32> {
  %window = "tf.Const"() {value = dense<[2, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %strides = "tf.Const"() {value = dense<[2, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %holes = "tf.Const"() {value = dense<[3, 1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %rates = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %edges = "tf.Const"() {value = dense<[[0, 0], [1, 2]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %0 = "tf.XlaReduceWindow"(%x, %zero, %window, %strides, %holes, %rates, %edges) {computation = @sum} : (tensor<7x5xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @sum(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = "tf.AddV2"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK: @dot({{.*}}) -> tensor<5x2x7xf32>
func.func @dot(%a: tensor<5x2x3xf32>, %b: tensor<5x3x7xf32>) -> tensor<*xf32> {
  %0 = "tf.XlaDotV2"(%a, %b) {dimension_numbers = "\0A\01\02\12\01\01\1A\01\00\22\01\00", precision_config = ""} : (tensor<5x2x3xf32>, tensor<5x3x7xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @gather({{.*}}) -> tensor<3x6x4xf32>
func.func @gather(%table: tensor<10x8xf32>, %rows: tensor<3x4x1xi32>) -> tensor<*xf32> {
  %sizes = "tf.Const"() {value = dense<[1, 6]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.XlaGather"(%table, %rows, %sizes) {dimension_numbers = "\0A\01\01\12\01\00\1A\01\00 \02", indices_are_sorted = false} : (tensor<10x8xf32>, tensor<3x4x1xi32>, tensor<2xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @pad({{.*}}) -> tensor<9x2xf32>
func.func @pad(%x: tensor<3x4xf32>, %zero: tensor<f32>) -> tensor<*xf32> {
  %low = "tf.Const"() {value = dense<[1, -1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %holes = "tf.Const"() {value = dense<[2, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.XlaPad"(%x, %zero, %low, %low, %holes) : (tensor<3x4xf32>, tensor<f32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @reduce({{.*}}) -> tensor<3x5xf32>
func.func @reduce(%x: tensor<3x4x5xf32>, %zero: tensor<f32>) -> tensor<*xf32> {
  %0 = "tf.XlaVariadicReduceV2"(%x, %zero) {dimensions_to_reduce = [1], reducer = @sum, operandSegmentSizes = array<i32: 1, 1>} : (tensor<3x4x5xf32>, tensor<f32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @align({{.*}}) -> (tensor<1x4x1xf32>, tensor<3x4x5xf32>)
func.func @align(%x: tensor<4xf32>, %y: tensor<3x4x5xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %axes = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %0:2 = "tf.XlaBroadcastHelper"(%x, %y, %axes) : (tensor<4xf32>, tensor<3x4x5xf32>, tensor<1xi32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
}

// CHECK: @open({{.*}}) -> tensor<3x?xf32>
func.func @open(%x: tensor<3x4xf32>, %size: tensor<i32>) -> tensor<*xf32> {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.XlaSetDynamicDimensionSize"(%x, %one, %size) : (tensor<3x4xf32>, tensor<i32>, tensor<i32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: @datasets({{.*}}) -> tensor<?x2xf32>
func.func @datasets(%rows: tensor<6x2xf32>, %scale: tensor<3x1xf32>, %start: tensor<3x2xf32>) -> tensor<*xf32> {
  %0 = "tf.TensorSliceDataset"(%rows) {output_shapes = [#tf_type.shape<2>]} : (tensor<6x2xf32>) -> tensor<!tf_type.variant>
  %1 = "tf.MapDataset"(%0, %scale) {f = @scaled, output_shapes = [#tf_type.shape<?x2>], output_types = [f32]} : (tensor<!tf_type.variant>, tensor<3x1xf32>) -> tensor<!tf_type.variant>
  %2 = "tf.ReduceDataset"(%1, %start) {Targuments = [], Tstate = [f32], f = @total, output_shapes = [#tf_type.shape<?x2>], output_types = [f32]} : (tensor<!tf_type.variant>, tensor<3x2xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// CHECK: @scaled(%arg0: tensor<2xf32>, %arg1: tensor<3x1xf32>)
func.func private @scaled(%row: tensor<*xf32>, %scale: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.Mul"(%row, %scale) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// The state may grow from round to round.
// CHECK: @total(%arg0: tensor<?x2xf32>, %arg1: tensor<?x2xf32>)
func.func private @total(%state: tensor<*xf32>, %element: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "tf.AddV2"(%state, %element) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
}
