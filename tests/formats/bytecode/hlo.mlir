// hlo.mlirbc: tf.mlir.experimental.write_bytecode(path, text), in TensorFlow 2.22
"tf.Enums"() {a = [#stablehlo<comparison_direction GE>, #stablehlo<comparison_type UNSIGNED>, #stablehlo<precision HIGHEST>, #stablehlo<fft_type IRFFT>,
  #stablehlo<rng_distribution NORMAL>, #stablehlo<rng_algorithm PHILOX>, #stablehlo<transpose ADJOINT>, #chlo<comparison_direction LT>, #chlo<comparison_type SIGNED>]} : () -> ()
"tf.Records"() {
  a = #stablehlo.channel_handle<handle = 5, type = 2>,
  b = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[f, 1, b, 0]>,
  c = #stablehlo.dot<lhs_batching_dimensions = [1], rhs_batching_dimensions = [2], lhs_contracting_dimensions = [3], rhs_contracting_dimensions = [4]>,
  d = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [2], operand_batching_dims = [3], start_indices_batching_dims = [4], start_index_map = [5], index_vector_dim = 6>,
  e = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [2], input_batching_dims = [3], scatter_indices_batching_dims = [4], scatter_dims_to_operand_dims = [5], index_vector_dim = 6>,
  f = tensor<?x?xf32, #stablehlo.bounds<3, ?>>,
  g = #stablehlo.output_operand_alias<output_tuple_indices = [1], operand_index = 2, operand_tuple_indices = []>,
  h = #stablehlo.dot_algorithm<lhs_precision_type = tf32, rhs_precision_type = tf32, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false>,
  i = #stablehlo.result_accuracy<atol = 1.000000e-05, ulps = 3, mode = #stablehlo.result_accuracy_mode<TOLERANCE>>,
  j = [!stablehlo.token, !stablehlo.future<tensor<f32>>]} : () -> ()
