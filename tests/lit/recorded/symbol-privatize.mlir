module {
  func.func @main() {
    return
  }
  func.func private @helper() {
    return
  }
}

