# The MySQL that tests and benchmarks use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql-server=8.4.2
  - mysql-client=8.4.2
