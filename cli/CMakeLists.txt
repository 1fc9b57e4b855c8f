file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(tlbench ${cli_sources})
target_link_libraries(tlbench PRIVATE tl_core)
set_target_properties(tlbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
