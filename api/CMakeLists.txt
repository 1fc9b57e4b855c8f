# libtlbench. Everything is built hidden, so it exports only what include/tlbench/ declares.
file(GLOB api_sources CONFIGURE_DEPENDS *.c)
add_library(tl_api OBJECT ${api_sources})
target_link_libraries(tl_api PUBLIC tl_core)

add_library(tl_library SHARED)
target_link_libraries(tl_library PRIVATE tl_api)
target_include_directories(tl_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(tl_library PROPERTIES
                      OUTPUT_NAME tlbench EXPORT_NAME tlbench
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD) # a wheel cannot hold links
  set_target_properties(tl_library PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()
target_link_options(tl_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
