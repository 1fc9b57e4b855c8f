# All but the process's start, so that packaging/ can read the table of commands.
file(GLOB cli_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM cli_sources main.c startup.c)
add_library(tl_cli STATIC ${cli_sources})
target_link_libraries(tl_cli PUBLIC tl_core)

add_executable(tlbench main.c startup.c)
target_link_libraries(tlbench PRIVATE tl_cli)
set_target_properties(tlbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
