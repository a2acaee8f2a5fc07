# The compiler of the `sanitize` preset, with the sanitizers and libFuzzer. It uses the standard
# library and the linker of environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt22=22.1.0
  - llvm-tools-22=22.1.0  # Its symbolizer, for stack traces.
