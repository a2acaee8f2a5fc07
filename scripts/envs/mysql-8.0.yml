# The oldest supported MySQL, for scripts/test --full.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql-server=8.0.33
