# A project of its own, since libFuzzer needs Clang and no back end. scripts/fuzz builds it.
cmake_minimum_required(VERSION 3.22)
project(tlbench_fuzz LANGUAGES C)
get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)

set(CMAKE_C_STANDARD 17)
add_compile_definitions(_GNU_SOURCE TL_INSIDE)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)
include(${root}/cmake/dependencies.cmake)
add_link_options(LINKER:--as-needed)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     ${root}/support/*.c ${root}/ranks/*.c ${root}/ir/*.c ${root}/frontend/*.c ${root}/optimizer/*.c)
add_library(tl_fuzzed STATIC ${sources} exercise.c)
target_include_directories(tl_fuzzed PUBLIC ${root} ${root}/include)
target_link_libraries(tl_fuzzed PUBLIC tl_dependencies)

foreach(target tl einsum npy table matrix)
  add_executable(fuzz_${target} fuzz_${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE tl_fuzzed)
endforeach()
target_link_options(fuzz_matrix PRIVATE LINKER:--wrap=crc32_z)
