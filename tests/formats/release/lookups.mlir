module attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 2474 : i32}, tf_saved_model.semantics, tfcall.folder = "/models/lookups", tfcall.tags = ["serve"]} {
  "tf_saved_model.asset"() <{filename = "assets/words.txt", sym_name = "__tf_saved_model_asset_words.txt"}> : () -> ()
  "tf_saved_model.session_initializer"() <{initializers = [@__tf_saved_model_restore_op, @__tf_saved_model_init_op]}> : () -> ()
  func.func @serving_default(%arg0: tensor<?x!tf_type.string> {tf_saved_model.index_path = ["word"]}) -> (tensor<?xi64> {tf_saved_model.index_path = ["id"]}, tensor<?xi32> {tf_saved_model.index_path = ["seen"]}) attributes {tf.entry_function = {control_outputs = "", inputs = "serving_default_word:0", outputs = "StatefulPartitionedCall:0,StatefulPartitionedCall:1"}, tf_saved_model.exported_names = ["serving_default"], tfcall.method_name = "tensorflow/serving/predict"} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %cst_0 = "tf.Const"() <{value = dense<-1> : tensor<i64>}> : () -> tensor<i64>
    %0 = "tf.MutableHashTableV2"() <{key_dtype = !tf_type.string, shared_name = "table_214", value_dtype = i32}> : () -> tensor<!tf_type.resource>
    %1 = "tf.HashTableV2"() <{key_dtype = !tf_type.string, shared_name = "hash_table_words.txt_-2_-1_string_int64", value_dtype = i64}> : () -> tensor<!tf_type.resource>
    %2 = "tf.LookupTableFindV2"(%1, %arg0, %cst_0) : (tensor<!tf_type.resource>, tensor<?x!tf_type.string>, tensor<i64>) -> tensor<?xi64>
    %3 = "tf.LookupTableFindV2"(%0, %arg0, %cst) {device = "/job:localhost/replica:0/task:0/device:CPU:0"} : (tensor<!tf_type.resource>, tensor<?x!tf_type.string>, tensor<i32>) -> tensor<*xi32>
    %4 = "tf.Identity"(%2) : (tensor<?xi64>) -> tensor<?xi64>
    %5 = "tf.Identity"(%3) : (tensor<*xi32>) -> tensor<*xi32>
    %6 = "tf.Identity"(%4) : (tensor<?xi64>) -> tensor<?xi64>
    %7 = "tf.Identity"(%5) : (tensor<*xi32>) -> tensor<*xi32>
    %8 = "tf.Cast"(%7) <{Truncate = false}> : (tensor<*xi32>) -> tensor<?xi32>
    return %6, %8 : tensor<?xi64>, tensor<?xi32>
  }
  func.func @size(%arg0: tensor<?x!tf_type.string> {tf_saved_model.index_path = ["word"]}) -> (tensor<?xi32> {tf_saved_model.index_path = ["size"]}) attributes {tf.entry_function = {control_outputs = "", inputs = "size_word:0", outputs = "StatefulPartitionedCall_1:0"}, tf_saved_model.exported_names = ["size"], tfcall.method_name = "tensorflow/serving/predict"} {
    %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %0 = "tf.HashTableV2"() <{key_dtype = !tf_type.string, shared_name = "210", value_dtype = i32}> : () -> tensor<!tf_type.resource>
    %1 = "tf.LookupTableFindV2"(%0, %arg0, %cst) : (tensor<!tf_type.resource>, tensor<?x!tf_type.string>, tensor<i32>) -> tensor<?xi32>
    %2 = "tf.Identity"(%1) : (tensor<?xi32>) -> tensor<?xi32>
    %3 = "tf.Identity"(%2) : (tensor<?xi32>) -> tensor<?xi32>
    return %3 : tensor<?xi32>
  }
  func.func @__tf_saved_model_restore_op() attributes {tf_saved_model.exported_names = ["__tf_saved_model_restore_op"], tf_saved_model.initializer_type = "restore_op"} {
    %cst = "tf.Const"() <{value = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
    %cst_0 = "tf.Const"() <{value = dense<"cat"> : tensor<1x!tf_type.string>}> : () -> tensor<1x!tf_type.string>
    %0 = "tf.MutableHashTableV2"() <{key_dtype = !tf_type.string, shared_name = "table_214", value_dtype = i32}> : () -> tensor<!tf_type.resource>
    "tf.LookupTableImportV2"(%0, %cst_0, %cst) {_class = ["loc:@MutableHashTable"], _has_manual_control_dependencies = true} : (tensor<!tf_type.resource>, tensor<1x!tf_type.string>, tensor<1xi32>) -> ()
    return
  }
  func.func @__tf_saved_model_init_op(%arg0: tensor<!tf_type.string> {tf_saved_model.bound_input = @__tf_saved_model_asset_words.txt}) attributes {tf_saved_model.exported_names = ["__tf_saved_model_init_op"], tf_saved_model.initializer_type = "init_op"} {
    %cst = "tf.Const"() <{value = dense<"big"> : tensor<1x!tf_type.string>}> : () -> tensor<1x!tf_type.string>
    %cst_0 = "tf.Const"() <{value = dense<9> : tensor<1xi32>}> : () -> tensor<1xi32>
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "Variable"}> {_class = ["loc:@Variable"], debug_name = "Variable/"} : () -> tensor<!tf_type.resource<tensor<!tf_type.string>>>
    "tf.AssignVariableOp"(%0, %arg0) {_has_manual_control_dependencies = true} : (tensor<!tf_type.resource<tensor<!tf_type.string>>>, tensor<!tf_type.string>) -> ()
    %1 = "tf.HashTableV2"() <{key_dtype = !tf_type.string, shared_name = "210", value_dtype = i32}> : () -> tensor<!tf_type.resource>
    %2 = "tf.HashTableV2"() <{key_dtype = !tf_type.string, shared_name = "hash_table_words.txt_-2_-1_string_int64", value_dtype = i64}> : () -> tensor<!tf_type.resource>
    %3 = "tf.ReadVariableOp"(%0) : (tensor<!tf_type.resource<tensor<!tf_type.string>>>) -> tensor<!tf_type.string>
    "tf.InitializeTableFromTextFileV2"(%2, %3) <{key_index = -2 : i64, value_index = -1 : i64}> : (tensor<!tf_type.resource>, tensor<!tf_type.string>) -> ()
    "tf.LookupTableImportV2"(%1, %cst, %cst_0) : (tensor<!tf_type.resource>, tensor<1x!tf_type.string>, tensor<1xi32>) -> ()
    return
  }
}

