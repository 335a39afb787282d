// properties.mlirbc: mlir-opt-22 --allow-unregistered-dialect --emit-bytecode < properties.mlir
%0 = "tf.Const"() <{value = dense<1> : tensor<i32>}> {device = ""} : () -> tensor<i32>
"house.log"(%0) <{level = #house.level<high>}> {level = 2} : (tensor<i32>) -> ()
"house.bare"() <"text"> : () -> ()
