- id: tfcall-opt
  name: tfcall-opt
  description: Rewrite MLIR files in place with the passes given in args.
  entry: tfcall-opt --in-place
  args: [--flatten]
  language: python
  files: \.mlir$
- id: tfcall-opt-no-calls
  name: tfcall-opt leaves no calls
  description: Fail if a call would survive the passes given in args. Changes no file.
  entry: tfcall-opt --fail-on-calls -o /dev/null
  args: [--flatten]
  language: python
  files: \.mlir$
