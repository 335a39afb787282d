#map = affine_map<(d0, d1)[s0] -> (d1 floordiv 2, d0 * 3 + s0)>
module {
  func.func private @types(i1, si7, ui64, index, bf16, f16, tf32, f80, f128, f8E4M3FN, f8E5M2, f4E2M1FN, none) -> complex<f64>
  func.func private @"shaped types"(tensor<?x3xf32>, tensor<*xi8>, vector<2x[4]xf32>, memref<4x?xf32, strided<[?, 1], offset: 2>, 1>, tuple<i32, tuple<>>) -> ((i1) -> i1)
  func.func private @quantized(tensor<2x!quant.uniform<i8:f32, 5.000000e-01:-3>>, tensor<2x!quant.uniform<u8<1:255>:f32:0, {2.000000e+00:1,2.500000e-01}>>)
  func.func private @tf_types(tensor<!tf_type.string>, tensor<*x!tf_type.f32ref>, tensor<!tf_type.variant<tensor<2xi32>>>, tensor<!tf_type.qint8>)
  func.func @attributes() {
    "tf.Scalars"() {a = 42 : ui8, b = -1 : i8, c = 0x7FC00001 : f32, d = 1.000000e-01 : f32, e = 1.000000e+300 : f64, f = -0.000000e+00 : bf16, g = 0x4170000010000000 : f64, h = 6.550400e+04 : f16, i, j = true} : () -> ()
    "tf.Text"() {nested = @a::@b, "odd name" = "tab\09 quote\22 byte\FF \C3\A9", symbol = @"shaped types", type = tensor<?x3xf32>} : () -> ()
    "tf.Dense"() {empty = dense<> : tensor<0x3xf32>, hex = dense<[1.000000e+00, -2.000000e+00]> : tensor<2xf32>, splat = dense<2> : tensor<2x2xi16>} : () -> ()
    "tf.Dense"() {bits = dense<[true, false, true]> : tensor<3xi1>, pairs = dense<[(1.000000e+00,-2.500000e+00), (0.000000e+00,1.000000e+00)]> : tensor<2xcomplex<f32>>, words = dense<["a", "b\0A"]> : tensor<2x!tf_type.string>} : () -> ()
    "tf.Other"() {list = [1, 2.000000e+00, [unit]], none = array<f32>, sizes = array<i64: 1, -1>, sparse = sparse<[[0, 1], [2, 0]], [5, 6]> : tensor<3x2xi32>} : () -> ()
    "tf.Other"() {blob = dense_resource<blob> : tensor<2xi32>, map = #map} : () -> ()
    "tf.Other"() {any = #tf_type.shape<*>, callee = #tf_type.func<@types, {k = 1 : i32}>, shape = #tf_type.shape<2x?>} : () -> ()
    return
  }
}

{-#
  dialect_resources: {
    builtin: {
      blob: "0x040000000100000002000000"
    }
  }
#-}

