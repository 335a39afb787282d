module {
  func.func @main() {
    call @step() : () -> ()
    call @step_0() : () -> ()
    return
  }
  func.func private @step() {
    "tf.Counter"() : () -> ()
    return
  }
  func.func private @step_0() {
    "tf.Counter"() : () -> ()
    return
  }
}

