module {
  func.func @main() {
    call @used() : () -> ()
    return
  }
  func.func private @used()
}

// -----
module {
  func.func @nested_reference() {
    "tf.Mystery"() {hooks = [{run = @hook}]} : () -> ()
    return
  }
  func.func private @hook()
}

