# For rattler-build; scripts/package --conda runs it. Every version is that of environment.yml or
# scripts/envs, and tests/test_packaging.py checks so.
package:
  name: tarn
  version: 0.1.0

source:
  git: ${{ env.get("TARN_GIT_URL") }}
  rev: ${{ env.get("TARN_GIT_REV") }}

build:
  number: 0
  script: build.sh

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake 4.4.4.*
    - ninja 1.13.2.*
    - ccache 4.14.*
    - mold 2.40.4.*
    - nodejs 22.22.3.*
    - python 3.12.*
    - pip
  host:
    - libduckdb 1.5.1.*
    - libarrow 25.0.0.*
    - libarrow-compute 25.0.0.*
    - libparquet 25.0.0.*
    - orc 2.3.1.*
    - aws-sdk-cpp 1.11.833.*
    - azure-storage-blobs-cpp 12.18.0.*
    - azure-identity-cpp 1.13.3.*
    - libcurl 8.23.0.*
    - cpp-httplib 0.43.2.*
    - icu 78.3.*
    - libpq 18.6.*
    - libsqlite 3.54.1.*
    - croaring 4.7.0.*
    - nlohmann_json 3.12.0.*
    - simdjson 4.6.11.*
    - cli11 2.7.2.*
    - openssl 3.6.5.*
    - xxhash 0.8.3.*
    - libedit 3.1.20260512.*
    - libdeflate 1.25.*
    - zlib 1.3.2.*
    - zstd 1.5.7.*
    - liblzma-devel 5.8.3.*
    - libiconv 1.18.*
    - snappy 1.2.2.*
    - mariadb-connector-c 3.4.8.*
  run:
    # The other libraries add themselves here.
    - ${{ pin_compatible("mariadb-connector-c", lower_bound="x.x.x", upper_bound="x.x") }}
    - tzdata

tests:
  - script:
      - test "$(tarn sql --format csv -c 'SELECT 6 * 7 AS n' | tail -1)" = 42

about:
  summary: Mirrors PostgreSQL and MySQL into Apache Iceberg tables, and queries them in SQL
  license: Apache-2.0
  # The program also holds the console's packages, and the libraries that are only headers.
  license_file:
    - LICENSE
    - licences/
