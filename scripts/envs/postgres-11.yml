# The oldest supported source, for scripts/test --full.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=11.5
  - tzdata  # This build reads it, but does not ask for it.
