# Builds web/ into one file, which src/console/page.cc embeds.
set(page ${CMAKE_BINARY_DIR}/web/page.pack)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS web/src/*)

add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_SOURCE_DIR}/scripts/web vite build --outDir ${CMAKE_BINARY_DIR}/web
  DEPENDS ${page_sources} web/index.html web/package.json web/.npmrc web/tsconfig.json
    web/vite.config.ts
  COMMENT "Building the console's page"
  DEPENDS_EXPLICIT_ONLY  # Or it would wait for every layer below.
  VERBATIM)

set_source_files_properties(src/console/page.cc PROPERTIES
  OBJECT_DEPENDS ${page}
  COMPILE_DEFINITIONS TARN_PAGE="${page}"
  SKIP_PRECOMPILE_HEADERS ON)
