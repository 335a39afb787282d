import tfcall_opt

BOTH_CONSTANT = """func.func @main() -> !shape.shape {
  %0 = shape.const_shape [4] : !shape.shape
  %1 = shape.const_shape [1] : !shape.shape
  %2 = shape.broadcast %0, %1 : !shape.shape, !shape.shape -> !shape.shape
  return %2 : !shape.shape
}"""


def test_two_constants_without_a_value_attribute_keep_their_order():
    module = tfcall_opt.parse(BOTH_CONSTANT)
    [broadcast] = module.op.find("shape.broadcast")
    operands = [*broadcast.operands]
    module.run("canonicalize")
    assert broadcast.operands == operands
