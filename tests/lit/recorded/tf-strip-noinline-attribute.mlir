module {
  func.func @pinned() {
    return
  }
}

