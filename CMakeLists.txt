cmake_minimum_required(VERSION 3.29)
project(tarn VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# The program finds its libraries with no environment activated.
set(CMAKE_BUILD_RPATH ${CMAKE_PREFIX_PATH}/lib)

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)
include_directories(src)
include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)
link_directories(${CMAKE_PREFIX_PATH}/lib)

include(cmake/layer.cmake)
enable_testing()

# Whole-program tests preload this to make a fault at a chosen step.
add_library(fault_shim MODULE tests/tools/fault_shim.cc)
target_link_libraries(fault_shim PRIVATE sqlite3 dl)

tarn_layer(base arrow xxhash curl pthread)

tarn_layer(storage tarn_base aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp
  aws-c-common azure-storage-blobs azure-storage-common azure-identity azure-core)

tarn_layer(db tarn_base sqlite3 pq)

tarn_layer(table tarn_base roaring)

tarn_layer(codec tarn_table tarn_storage parquet orc z deflate zstd snappy)

tarn_layer(scan tarn_codec)

tarn_layer(write tarn_codec)
target_link_libraries(scan_test PRIVATE tarn_write)

tarn_layer(files tarn_scan tarn_write lzma iconv)

tarn_layer(iceberg tarn_scan simdjson)

tarn_layer(delta tarn_files)

tarn_layer(hudi tarn_files)

tarn_layer(state tarn_db)

tarn_layer(secrets tarn_base crypto)

tarn_layer(auth tarn_storage tarn_state tarn_secrets icuuc ssl crypto)

tarn_layer(catalog tarn_iceberg tarn_db tarn_state tarn_secrets crypto)

# Writes the tables that tests/test_iceberg_interop.py gives to other engines.
add_executable(table_tool tests/tools/table_tool.cc)
target_compile_options(table_tool PRIVATE -O0)
target_link_libraries(table_tool PRIVATE tarn_catalog tarn_write)

tarn_layer(dml tarn_catalog tarn_delta)

tarn_layer(dialect tarn_iceberg tarn_files tarn_auth)

tarn_layer(engine tarn_files tarn_dialect duckdb)
target_include_directories(tarn_engine SYSTEM PRIVATE
  ${TARN_DUCKDB_HEADERS}/src/include
  ${TARN_DUCKDB_HEADERS}/third_party/fmt/include
  ${TARN_DUCKDB_HEADERS}/third_party/utf8proc/include)
target_link_libraries(engine_test PRIVATE tarn_write)

find_library(mysql_client mariadb PATHS ${TARN_MYSQL_CLIENT}/lib PATH_SUFFIXES mariadb
  NO_DEFAULT_PATH REQUIRED)
tarn_layer(source tarn_table pq ${mysql_client} deflate zstd)
set_source_files_properties(src/source/mysql/connection.cc PROPERTIES
  COMPILE_OPTIONS "-isystem${TARN_MYSQL_CLIENT}/include/mariadb")

tarn_layer(maintenance tarn_dml)

tarn_layer(mirror tarn_source tarn_maintenance tarn_auth)

tarn_layer(queue tarn_maintenance tarn_files)

tarn_layer(dynamic tarn_engine tarn_maintenance)

tarn_layer(cluster tarn_engine tarn_maintenance zstd)
set_source_files_properties(src/cluster/driver_process.cc PROPERTIES
  OBJECT_DEPENDS ${CMAKE_SOURCE_DIR}/spark/driver.py
  COMPILE_DEFINITIONS TARN_DRIVER="${CMAKE_SOURCE_DIR}/spark/driver.py"
  SKIP_PRECOMPILE_HEADERS ON)

tarn_layer(sql tarn_hudi tarn_cluster tarn_dynamic tarn_mirror tarn_queue)

tarn_layer(pgwire tarn_sql ssl crypto)

tarn_layer(rest tarn_sql tarn_auth ssl crypto)
set_source_files_properties(src/rest/http/exchange.cc PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS -O1)  # cpp-httplib is slow to compile.

tarn_layer(agent tarn_rest)

tarn_layer(console tarn_rest)
include(cmake/console.cmake)

tarn_layer(cli tarn_console tarn_pgwire tarn_agent tarn_rest tarn_sql tarn_mirror edit)
set_source_files_properties(src/cli/arguments.cc PROPERTIES
  COMPILE_DEFINITIONS TARN_VERSION="${PROJECT_VERSION}"
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS -O1)  # CLI11 is slow to compile, and runs once.

add_executable(tarn src/cli/main.cc)
target_link_libraries(tarn PRIVATE tarn_cli)
include(cmake/install.cmake)

add_executable(scan_table tests/tools/scan_table.cc)
target_include_directories(scan_table PRIVATE tests/unit)
target_compile_options(scan_table PRIVATE -O0)
target_link_libraries(scan_table PRIVATE tarn_engine)

# Every preset compiles the fuzz targets, so that they keep up. Only `sanitize` has libFuzzer.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cc)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_include_directories(fuzz_targets PRIVATE tests/unit)
target_compile_options(fuzz_targets PRIVATE -O0)
tarn_precompiled(fuzz_targets)
if(TARN_FUZZ)
  # These need no engine, so the fuzzer is spared the rest of their layer.
  file(GLOB wire_parsers CONFIGURE_DEPENDS src/pgwire/protocol/*.cc src/pgwire/catalog/*.cc)
  add_executable(fuzzer ${wire_parsers} src/agent/wire.cc)
  tarn_precompiled(fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets tarn_dialect tarn_delta tarn_hudi tarn_mirror)
endif()
