# The library that Tarn reaches MySQL with. It has an environment of its own because only one file
# includes it. What both have is pinned as in environment.yml, since a program loads only one.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mariadb-connector-c=3.4.8
  - openssl=3.6.5
  - libzlib=1.3.2
  - zstd=1.5.7
