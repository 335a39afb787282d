// RUN: tfcall-opt %s --split-input-file -o %t
// RUN: diff %t %S/recorded/syntax-builtin.mlir
// RUN: tfcall-opt %s --mlir-print-op-generic --mlir-print-debuginfo | tfcall-opt | diff - %t

!row = tensor<?x3xf32>
#answer = 42 : ui8

func.func private @types(i1, si7, ui64, index, bf16, f16, tf32, f80, f128, f8E4M3FN, f8E5M2, f4E2M1FN, none) -> complex<f64>
func.func private @"shaped types"(!row, tensor<*xi8>, vector<2x[4]xf32>, memref<4x?xf32, strided<[?, 1], offset: 2>, 1>, tuple<i32, tuple<>>) -> ((i1) -> i1)
func.func private @quantized(tensor<2x!quant.uniform<i8:f32, 0.5:-3>>, tensor<2x!quant.uniform<u8<1:255>:f32:0, {2.0:1, 0.25}>>)
func.func private @tf_types(tensor<!tf_type.string>, tensor<*x!tf_type.f32ref>, tensor<!tf_type.variant<tensor<2xi32>>>, tensor<!tf_type.qint8>)

func.func @attributes() {
  "tf.Scalars"() {a = #answer, b = 255 : i8, c = 0x7FC00001 : f32, d = 0.1 : f32, e = 1.0e300, f = -0.0 : bf16, g = 16777217.0, h = 65504.0 : f16, i, j = true} : () -> ()
  "tf.Text"() {"odd name" = "tab\t quote\" byte\FF é", symbol = @"shaped types", nested = @a::@b, type = !row} : () -> ()
  "tf.Dense"() {splat = dense<[[2, 2], [2, 2]]> : tensor<2x2xi16>, hex = dense<"0x0000803F000000C0"> : tensor<2xf32>, empty = dense<> : tensor<0x3xf32>} : () -> ()
  "tf.Dense"() {bits = dense<[true, false, true]> : tensor<3xi1>, words = dense<["a", "b\n"]> : tensor<2x!tf_type.string>, pairs = dense<[(1.0, -2.5), (0.0, 1.0)]> : tensor<2xcomplex<f32>>} : () -> ()
  "tf.Other"() {sparse = sparse<[[0, 1], [2, 0]], [5, 6]> : tensor<3x2xi32>, sizes = array<i64: 1, -1>, none = array<f32>, list = [1, 2.0, [unit]]} : () -> ()
  "tf.Other"() {map = affine_map<(i, j)[n] -> (j floordiv 2, i * 3 + n)>, blob = dense_resource<blob> : tensor<2xi32>} : () -> ()
  "tf.Other"() {shape = #tf_type.shape<2x?>, any = #tf_type.shape<*>, callee = #tf_type.func<@types, {k = 1 : i32}>} : () -> ()
  return
}

{-#
  dialect_resources: {
    builtin: {
      blob: "0x040000000100000002000000"
    }
  }
#-}
