# The oldest supported source, for scripts/test --full.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=11.5
