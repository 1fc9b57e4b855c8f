# Builds the suites, their programs and the report's style into the library: see support/embedded.h.
file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     suites/*.json suites/*.tl examples/*.tl results/render/html/*.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded_files})

set(embedded_rows "")
foreach(path ${embedded_files})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND embedded_rows "{\"${path}\", (const char *)(const unsigned char[]){${bytes}0}},\n")
endforeach()

file(CONFIGURE OUTPUT embedded_files.c CONTENT [[
#include "support/embedded.h"
const tl_embedded_file tl_embedded_files[] = {
@embedded_rows@{0}};
]] @ONLY)
target_sources(tl_support PRIVATE ${PROJECT_BINARY_DIR}/embedded_files.c)
